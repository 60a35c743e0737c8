"""What the judge and the attribution methods have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace

from masft_core.assist.llm.cache import digest
from masft_core.assist.llm.endpoint import Endpoint
from masft_core.assist.llm.questions import Asker, NoReplyError, TooLongError
from masft_core.assist.llm.windows import PromptTranscript, count_tokens
from masft_core.codebook import Codebook
from masft_core.errors import MasftError
from masft_core.masking.masker import Masker
from masft_core.masking.options import SECRETS
from masft_core.model import Review, Trace

PROMPT_VERSION = "1"
"""Raise it when the wording around the instructions, or the way an answer is read, changes."""
SHRINK = 0.6


@dataclass(frozen=True)
class Case:
    """All that a model may learn about one trace."""

    trace: Trace
    reference: dict[str, str] = field(default_factory=dict)
    """Empty unless the user asked for the expected answer to be shown."""


@dataclass(frozen=True, slots=True)
class TokenEstimate:
    requests: int = 0
    tokens: int = 0

    def __add__(self, other: "TokenEstimate") -> "TokenEstimate":
        return TokenEstimate(self.requests + other.requests, self.tokens + other.tokens)


@dataclass(slots=True)
class ModelUsage:
    replies: int = 0
    cached: int = 0
    prompt_tokens: int = 0
    answer_tokens: int = 0
    cut: int = 0
    """Replies that were thrown away, because the server had read only part of the prompt."""


class ModelTask(ABC):
    """One way of turning a trace into a model's review."""

    name: str

    def __init__(
        self, endpoint: Endpoint, codebook: Codebook, *, with_reference: bool = False, masker: Masker | None = None
    ) -> None:
        self.endpoint = endpoint
        self.codebook = codebook
        self.with_reference = with_reference
        self.masker = masker or Masker()

    @property
    def annotator(self) -> str:
        """Runs that are given different help stay apart, so that they can be compared."""
        return f"{self.name}:{self.endpoint.model}" + ("+reference" if self.with_reference else "")

    @property
    def version(self) -> str:
        """Only a judge's answers are kept by version."""
        return ""

    @abstractmethod
    def instructions(self, trace: Trace) -> str: ...

    @abstractmethod
    def _fill(self, review: Review, transcript: PromptTranscript, instructions: str, asker: Asker) -> None:
        """Put the questions, and write the answers into the review."""

    def _prompt_sizes(self, transcript: PromptTranscript) -> list[int]:
        """Tokens of material in each request. By default the trace is read once."""
        return [count_tokens(transcript.material(window, "")) for window in transcript.windows()]

    def prompt_details(self, instructions: str) -> dict[str, str]:
        """What a review records of its prompt."""
        return {"prompt_hash": digest(instructions)[:16]}

    def fingerprint(self, case: Case, codebook_title: str = "") -> str:
        """Changes with anything that could change the answer. A trace that has a review with it is done.

        Check a stored one with the title that it was made under: an edit that is not in the prompt changes no answer.
        """
        model = (self.endpoint.base_url, self.endpoint.model, self.endpoint.context_tokens)
        title = codebook_title or self.codebook.title
        asked = (PROMPT_VERSION, self.instructions(case.trace), title, case.trace.task, case.reference)
        # What is as it always was adds nothing, so that earlier answers stay current.
        masking = self.masker.masking
        unusual = filter(None, [case.trace.turns_version, None if masking == SECRETS else repr(masking)])
        return digest(model, asked, *unusual)[:16]

    def masked(self, case: Case) -> Case:
        """As the model sees it. The trace's name and metadata are never sent."""
        trace = self.masker.trace(replace(case.trace, name="", system="", meta={}))
        return Case(trace, self.masker.fields(case.reference))

    def estimate(self, case: Case) -> TokenEstimate:
        fixed = count_tokens(self.instructions(case.trace))
        try:
            sizes = self._prompt_sizes(
                PromptTranscript(case.trace, case.reference, self.endpoint.prompt_tokens - fixed)
            )
        except NoReplyError as error:
            raise MasftError(
                f"A context of {self.endpoint.context_tokens:,} tokens is too small: the instructions alone take "
                f"about {fixed:,}. Choose a model with a larger one."
            ) from error
        return TokenEstimate(len(sizes), sum(sizes) + fixed * len(sizes))

    def review(self, case: Case, asker: Asker) -> Review:
        """The model's finished review. If the server finds a prompt too long, the trace is read in smaller windows."""
        instructions = self.instructions(case.trace)
        tokens = self.endpoint.prompt_tokens - count_tokens(instructions)
        shown = self.masked(case)
        transcript = PromptTranscript(shown.trace, shown.reference, tokens)
        while True:
            review = self._blank_review(case, instructions)
            try:
                self._fill(review, transcript, instructions, asker)
            except TooLongError as error:
                tokens = int(SHRINK * min(tokens, max(self._prompt_sizes(transcript), default=0)))
                try:
                    transcript = PromptTranscript(shown.trace, shown.reference, tokens)
                except NoReplyError:
                    raise NoReplyError(f"not even the smallest window fits: {error}") from None
                continue
            _unmask(review, shown.trace, case.trace)
            review.details["fingerprint"] = self.fingerprint(case)
            if transcript.notes:
                review.details["shortened"] = "; ".join(transcript.notes)
            return review

    def _blank_review(self, case: Case, instructions: str) -> Review:
        details = {
            "model": self.endpoint.model,
            "server": self.endpoint.host,
            "prompt_version": PROMPT_VERSION,
            **self.prompt_details(instructions),
            "codebook": self.codebook.title,
            "reference": "shown" if case.reference else "not shown",
        }
        return Review(
            case.trace.trace_id,
            self.annotator,
            "model",
            status="finished",
            codebook=self.codebook.title,
            details=details,
        )


def _unmask(review: Review, shown: Trace, stored: Trace) -> None:
    """The model quoted and named what it saw. The store holds the exact text, at the same offsets."""
    texts, names = [turn.text for turn in stored.turns], dict[str | None, str | None]()
    for seen, turn in zip(shown.turns, stored.turns, strict=True):
        names |= {seen.speaker: turn.speaker, seen.recipient: turn.recipient}
    for label in review.labels:
        label.agent = names.get(label.agent, label.agent)
        label.quote = label.span.quote(texts) if label.span else label.quote
    for cause in review.attributions:
        cause.agent = names.get(cause.agent, cause.agent)


def known_agent(name: str, trace: Trace) -> str | None:
    """The trace's own spelling of a name that a model gave, if anyone there goes by it."""
    wanted = name.strip("\"' ").casefold()
    names = (name for turn in trace.turns for name in (turn.speaker, turn.recipient) if name)
    return next((name for name in names if name.casefold() == wanted), None)
