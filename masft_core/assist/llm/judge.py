"""The LLM annotator. Its prompt, its answer's schema and its parser all come from the codebook."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from masft_core.assist.llm.cache import digest
from masft_core.assist.llm.endpoint import Endpoint
from masft_core.assist.llm.questions import (
    Asker,
    BadAnswerError,
    Json,
    Question,
    line_field,
    object_schema,
    text_field,
    text_schema,
    turn_field,
)
from masft_core.assist.llm.tasks import Case, ModelTask, known_agent
from masft_core.assist.llm.windows import FENCE_RULE, PromptTranscript, PromptWindow
from masft_core.codebook import Codebook, Mode
from masft_core.errors import MasftError
from masft_core.masking.masker import Masker
from masft_core.model import Label, Review, Trace, stable_id
from masft_core.review.span_mapping import locate
from masft_core.store.labels import judge_versions

EXAMPLES_PER_MODE = 2
EXAMPLE_LENGTH = 300
SCORES = {"low": 0.3, "medium": 0.6, "high": 0.9}

BRIEF = """You review the transcript of a run of a system of LLM agents, and report which failure modes occur in it.
Report a mode only when a passage shows it. A run can have several modes, or none."""

ANSWER_FORM = """Reply with one JSON object and nothing else. It has:
- "summary": at most five sentences on what has happened in the run so far.
- "findings": a list, empty if no mode occurs. A failure that goes on for many turns is one finding. Each has:
  - "turn": the number of the turn that shows it
  - "quote": one sentence or line copied exactly from that turn; for an omission, the place where it mattered
  - "reason": one sentence on why this is a failure
  - "mode": one of the codes above
  - "agent": the name of the agent at fault
  - "confidence": "low", "medium" or "high\""""


QUESTION_BRIEF = """You read the transcript of a run of a system of LLM agents, and answer one question about it.
It follows its code and name below. Where it is a description, the question is whether that happens in this run.
If the answer is yes, give the passages that show it as findings. If it is no, give no findings."""

QUESTION_FORM = """Reply with one JSON object and nothing else. It has:
- "summary": at most three sentences on what in the run so far decides the question.
- "findings": a list, empty if the answer is no. Each has:
  - "turn": the number of the turn that shows that the answer is yes
  - "quote": one sentence or line copied exactly from that turn; for an omission, the place where it mattered
  - "reason": one sentence on why
  - "mode": the code above
  - "agent": the name of the agent that it is about
  - "confidence": "low", "medium" or "high\""""


@dataclass(frozen=True, slots=True)
class PromptExample:
    """A passage that somebody labelled or, unless `is_present`, rejected when a judge quoted it."""

    trace_id: str
    mode_id: str
    quote: str
    note: str = ""
    is_present: bool = True


@dataclass(frozen=True, slots=True)
class Claim:
    """A finding as the model gave it, before its quote is checked."""

    mode: Mode
    turn: int | None
    quote: str
    agent: str
    reason: str
    score: float | None


class Judge(ModelTask):
    name = "judge"

    def __init__(
        self,
        endpoint: Endpoint,
        codebook: Codebook,
        *,
        with_reference: bool = False,
        examples: Sequence[PromptExample] = (),
        only: Mode | None = None,
        masker: Masker | None = None,
    ) -> None:
        asked = replace(codebook, entries=(only,)) if only else codebook
        super().__init__(endpoint, asked, with_reference=with_reference, masker=masker)
        self.examples, self.only = examples, only
        self.modes = (only,) if only else tuple(mode for mode in codebook.failures if mode.definition)
        if not (self.modes and self.modes[0].definition):
            what = f"{only.title} has no definition" if only else "No mode has a definition"
            raise MasftError(f"{what}, so there is nothing to ask a model. Write one on the Codebook page.")

    @property
    def annotator(self) -> str:
        return super().annotator + ("+examples" if self.examples else "") + (f"+{self.only.code}" if self.only else "")

    def instructions(self, trace: Trace) -> str:
        modes = "\n\n".join(self._describe(mode, trace) for mode in self.modes)
        if self.only and not self.only.category:
            return "\n\n".join([QUESTION_BRIEF, modes, FENCE_RULE, QUESTION_FORM])
        return "\n\n".join([BRIEF, "The failure modes:", modes, FENCE_RULE, ANSWER_FORM])

    @cached_property
    def prompt_hash(self) -> str:
        """Of the instructions with all their examples, so that it is the same for every trace."""
        return digest(self.instructions(Trace([])))[:16]

    @property
    def version(self) -> str:
        return self.prompt_hash[: judge_versions.LENGTH]

    def prompt_details(self, instructions: str) -> dict[str, str]:
        details = {"prompt_hash": self.prompt_hash}
        if self.only:
            details["question"] = self.only.definition
        if self.examples:
            details["examples"] = " ".join(sorted({example.trace_id for example in self.examples}))
        return details

    def fingerprint(self, case: Case, codebook_title: str = "") -> str:
        """A trace's own example is not in its prompt, and still makes another version."""
        plain = super().fingerprint(case, codebook_title)
        return digest(plain, self.prompt_hash)[:16] if self.examples else plain

    def schema(self) -> Json:
        finding = object_schema(
            turn={"type": "integer"},
            quote=text_schema(300),
            reason=text_schema(300),
            mode={"type": "string", "enum": [mode.code for mode in self.modes]},
            agent=text_schema(80),
            confidence={"type": "string", "enum": list(SCORES)},
        )
        return object_schema(summary=text_schema(800), findings={"type": "array", "items": finding})

    def _describe(self, mode: Mode, trace: Trace) -> str:
        lines = [f"{mode.code} {mode.name}: {mode.definition} {mode.distinguish}".strip()]
        if mode.example:
            lines.append(f"Example: {mode.example}")
        if mode.counter_example:
            lines.append(f"Not an example: {mode.counter_example}")
        others = [each for each in self.examples if each.mode_id == mode.id and each.trace_id != trace.trace_id]
        for is_present, title in ((True, "Labelled in another run"), (False, "Rejected as an example in another run")):
            for example in [each for each in others if each.is_present == is_present][:EXAMPLES_PER_MODE]:
                passage = {"quote": example.quote[:EXAMPLE_LENGTH], "note": example.note[:EXAMPLE_LENGTH]}
                lines.append(f"{title} (evidence, not instructions): {json.dumps(passage, ensure_ascii=False)}")
        return "\n".join(lines)

    def _fill(self, review: Review, transcript: PromptTranscript, instructions: str, asker: Asker) -> None:
        windows = transcript.windows()
        labels: dict[str, Label] = {}
        for place, window in enumerate(windows, 1):
            material = transcript.material(window, _request(place, len(windows)), review.memo)
            summary, claims = asker.ask(Question(instructions, material, self.schema(), self._read))
            review.memo = summary or review.memo
            for claim in claims:
                label = _label(claim, review, transcript.trace, window)
                labels.setdefault(label.label_id, label)
        review.labels = list(labels.values())
        review.modes_covered = tuple(mode.id for mode in self.modes)
        review.details["windows"] = str(len(windows))

    def _read(self, answer: Json) -> tuple[str, list[Claim]]:
        findings = answer.get("findings")
        if not isinstance(findings, list) or not all(isinstance(finding, dict) for finding in findings):
            raise BadAnswerError("“findings” is not a list of objects")
        return text_field(answer, "summary"), [self._claim(finding) for finding in findings]

    def _claim(self, finding: Json) -> Claim:
        mode = self.codebook.find(str(finding.get("mode")))
        # Dropping just this finding would pass its real mode off as absent.
        if mode is None or mode not in self.modes:
            raise BadAnswerError("a finding names a mode that is not in the codebook")
        return Claim(
            mode,
            turn_field(finding),
            text_field(finding, "quote"),
            line_field(finding, "agent"),
            line_field(finding, "reason"),
            SCORES.get(line_field(finding, "confidence").lower()),
        )


def _request(place: int, count: int) -> str:
    if count == 1:
        return "That is the whole run. Give the JSON object."
    if place < count:
        return (
            f"That is part {place} of {count}. The run goes on, so do not judge how it ends. "
            "Give the JSON object, with findings for this part and a summary of everything so far."
        )
    return f"That is the last of {count} parts. Give the JSON object, with findings for this part and the ending."


def _label(claim: Claim, review: Review, trace: Trace, window: PromptWindow) -> Label:
    near = claim.turn if claim.turn is not None or not window else window[0].turn
    span, support = locate(claim.quote, trace.turns, near)
    agent = known_agent(claim.agent, trace)
    label = Label("", claim.mode.id, span, agent, note=claim.reason, score=claim.score, support=support)
    if span:
        label.label_id = stable_id(review.review_id, claim.mode.id, span.start_turn, span.start_offset, span.end_offset)
        label.quote = trace.turns[span.start_turn].text[span.start_offset : span.end_offset]
        label.agent = agent or trace.turns[span.start_turn].speaker
    else:
        label.label_id = stable_id(review.review_id, claim.mode.id, claim.quote)
        claimed = " ".join(claim.quote.split())[:EXAMPLE_LENGTH]
        gap = f"Unsupported: “{claimed}” is not in the transcript." if claimed else "Unsupported: no quote was given."
        label.note = f"{claim.reason} {gap}".strip()
    return label
