"""The three attribution methods of Who&When (Zhang et al., arXiv 2505.00212), for traces of any length."""

from collections.abc import Iterator
from functools import partial

from masft_core.assist.llm.questions import (
    Asker,
    BadAnswerError,
    Json,
    Question,
    flag_field,
    line_field,
    object_schema,
    text_field,
    text_schema,
    turn_field,
)
from masft_core.assist.llm.tasks import Case, ModelTask, known_agent
from masft_core.assist.llm.windows import FENCE_RULE, PromptTranscript, PromptWindow, TurnSlice, count_tokens
from masft_core.assist.steps import candidate_turns
from masft_core.model import Attribution, Review, Trace

BRIEF = """A system of LLM agents failed at a task. You look in its transcript for the decisive turn: the earliest one \
whose correction would have turned the failure into a success."""
TEXT = text_schema(800)
LONGEST_ENUM = 500
"""Hosted servers cap the number of values that a schema may list."""


class AttributionMethod(ModelTask):
    answer_form: str

    def instructions(self, trace: Trace) -> str:
        return "\n\n".join([BRIEF, FENCE_RULE, f"Reply with one JSON object and nothing else. {self.answer_form}"])

    def unanswered(self, case: Case, why: str) -> Review:
        """Records that the model was asked and failed. With no fingerprint, the next run asks again."""
        review = self._blank_review(case, self.instructions(case.trace))
        review.memo = f"No answer: {why}."
        return review


class AllAtOnce(AttributionMethod):
    """Read the log, then name the agent and the turn. Each window of a long trace can replace the choice so far."""

    name = "all-at-once"
    answer_form = """It has:
- "reason": two sentences at most on what went wrong
- "turn": the number of the decisive turn
- "agent": the name of the agent responsible"""

    def _fill(self, review: Review, transcript: PromptTranscript, instructions: str, asker: Asker) -> None:
        trace, windows, notes = transcript.trace, transcript.windows(), ""
        candidates = candidate_turns(trace)
        for place, window in enumerate(windows if candidates else [], 1):
            seen = [number for number in candidates if number <= window[-1].turn] or [window[0].turn]
            request = "That is the whole run. Give the JSON object."
            fields = {"reason": TEXT, "turn": _turn_schema(seen), "agent": TEXT}
            if len(windows) > 1:
                fields["summary"] = TEXT
                request = (
                    f"That is part {place} of {len(windows)}. Give the JSON object for the likeliest turn so far, in "
                    'this part or an earlier one. Add "summary": at most five sentences on the run so far.'
                )
            read = partial(self._read, trace, window[-1].turn)
            material = transcript.material(window, request, notes)
            choice, summary = asker.ask(Question(instructions, material, object_schema(**fields), read))
            notes = f"Likeliest so far: turn {choice.turn}, {choice.agent}. {choice.reason}\n{summary}"
            review.attributions = [choice]

    @staticmethod
    def _read(trace: Trace, last_turn: int, answer: Json) -> tuple[Attribution, str]:
        turn = turn_field(answer)
        if turn is None or turn > last_turn:
            raise BadAnswerError(f"“turn” is not a number from 0 to {last_turn}")
        named = line_field(answer, "agent")
        # A name that nobody in the trace has is the model's mistake, and is scored as one.
        agent = known_agent(named, trace) or named[:80] or trace.turns[turn].speaker
        return Attribution(agent, turn, line_field(answer, "reason")), text_field(answer, "summary")


class StepByStep(AttributionMethod):
    """Show the log one turn at a time, and stop at the first that is judged decisive."""

    name = "step-by-step"
    answer_form = """You are asked about one turn, the last that is shown. Small slips that do not endanger the result \
are not decisive. The object has:
- "reason": two sentences at most
- "decisive": true or false"""

    def _fill(self, review: Review, transcript: PromptTranscript, instructions: str, asker: Asker) -> None:
        for window, _ in self._views(transcript):
            turn = window[-1].turn
            request = f"Does turn {turn} hold the decisive error? Give the JSON object."
            decisive, reason = _yes_or_no(asker, instructions, transcript.material(window, request))
            if decisive:
                review.attributions = [Attribution(transcript.trace.turns[turn].speaker, turn, reason)]
                return
        review.memo = "The model judged no turn decisive."

    def _prompt_sizes(self, transcript: PromptTranscript) -> list[int]:
        opening = count_tokens(transcript.opening)
        return [opening + size for _, size in self._views(transcript)]

    @staticmethod
    def _views(transcript: PromptTranscript) -> Iterator[tuple[PromptWindow, int]]:
        """For each turn to judge, that turn and as many of those before it as fit, with their size in tokens."""
        candidates = set(candidate_turns(transcript.trace))
        pieces = [piece for number in range(len(transcript.trace.turns)) for piece in transcript.pieces(number)]
        costs = [transcript.cost(piece) for piece in pieces]
        first = size = 0
        for last, piece in enumerate(pieces):
            size += costs[last]
            while size > transcript.window_tokens and first < last:
                size -= costs[first]
                first += 1
            if piece.turn in candidates:
                yield pieces[first : last + 1], size


class BinarySearch(AttributionMethod):
    """Ask which half holds the error until one turn is left. A long trace is first narrowed to one window."""

    name = "binary-search"
    answer_form = """You are asked where in the turns shown the decisive one lies. The object has:
- "reason": two sentences at most
- the one further field that the question names"""

    def _fill(self, review: Review, transcript: PromptTranscript, instructions: str, asker: Asker) -> None:
        window, turns, reason = self._choose_window(transcript, instructions, asker)
        schema = object_schema(reason=TEXT, half={"type": "string", "enum": ["first", "second"]})
        while len(turns) > 1:
            first, second = turns[: (len(turns) + 1) // 2], turns[(len(turns) + 1) // 2 :]
            request = (
                f"The first half is {_range(first)} and the second half is {_range(second)}. Which holds the decisive "
                'turn? Give the JSON object, with "half": "first" or "second".'
            )
            half, reason = asker.ask(Question(instructions, transcript.material(window, request), schema, _read_half))
            turns = first if half == "first" else second
            window = _between(window, turns[0], turns[-1])
        if turns:
            review.attributions = [Attribution(transcript.trace.turns[turns[0]].speaker, turns[0], reason)]

    @staticmethod
    def _choose_window(
        transcript: PromptTranscript, instructions: str, asker: Asker
    ) -> tuple[PromptWindow, list[int], str]:
        candidates = set(candidate_turns(transcript.trace))
        parts = [(window, sorted({piece.turn for piece in window} & candidates)) for window in transcript.windows()]
        parts = [part for part in parts if part[1]] or [([], [])]
        for place, (window, turns) in enumerate(parts[:-1], 1):
            request = (
                f"That is part {place} of {len(parts)}, {_range(turns)}. Is the decisive turn in it? "
                'Give the JSON object, with "decisive": true or false.'
            )
            decisive, reason = _yes_or_no(asker, instructions, transcript.material(window, request))
            if decisive:
                return window, turns, reason
        return *parts[-1], "No other turn was left."

    def _prompt_sizes(self, transcript: PromptTranscript) -> list[int]:
        sizes = super()._prompt_sizes(transcript)
        opening = count_tokens(transcript.opening)
        halvings = (max(len(window) for window in transcript.windows()) - 1).bit_length()
        return sizes + [opening + (max(sizes) - opening) // 2**step for step in range(1, halvings)]


def _yes_or_no(asker: Asker, instructions: str, material: str) -> tuple[bool, str]:
    def read(answer: Json) -> tuple[bool, str]:
        return flag_field(answer, "decisive"), line_field(answer, "reason")

    return asker.ask(Question(instructions, material, object_schema(reason=TEXT, decisive={"type": "boolean"}), read))


def _read_half(answer: Json) -> tuple[str, str]:
    half = line_field(answer, "half").lower().removesuffix(" half")
    if half not in ("first", "second"):
        raise BadAnswerError("“half” is neither first nor second")
    return half, line_field(answer, "reason")


def _turn_schema(turns: list[int]) -> Json:
    return {"type": "integer", "enum": sorted(set(turns))} if len(turns) <= LONGEST_ENUM else {"type": "integer"}


def _range(turns: list[int]) -> str:
    return f"turn {turns[0]}" if len(turns) == 1 else f"turns {turns[0]} to {turns[-1]}"


def _between(window: PromptWindow, first: int, last: int) -> list[TurnSlice]:
    return [piece for piece in window if first <= piece.turn <= last]


METHODS: dict[str, type[AttributionMethod]] = {method.name: method for method in (AllAtOnce, StepByStep, BinarySearch)}
