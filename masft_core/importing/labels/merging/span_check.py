"""Holding a file's spans, quotes and causes against the stored turns of one trace."""

from collections.abc import Sequence
from typing import TypeVar

from masft_core.importing.labels.merging.turn_inference import TurnInference, openings_of, quotes_of
from masft_core.importing.labels.values import NOT_GIVEN, Anchor, Incoming, Remarks, RowError, quoted
from masft_core.model import Attribution, Label, Span, Turn
from masft_core.review import field_times
from masft_core.review.span_mapping import Follower, QuoteFollower, TextFinder, UnplacedError, opening, without_turn
from masft_core.text.names import spelling_among

T = TypeVar("T")

_MOVED_QUOTE = "{n} {quote was|quotes were} not at {its|their} stated place and {was|were} re-anchored"
_MOVED_CAUSE = "{n} {cause was|causes were} moved to the turn that holds {its|their} text here"
_NOT_THEIR_TURN = (
    "{n} {cause blames|causes blame} an agent for a turn that it did not speak. That is allowed, but check that the "
    "file counts turns as this project does, from 0"
)


class SpanCheck:
    def __init__(
        self,
        turns: Sequence[Turn],
        follower: Follower | None = None,
        is_other_version: bool = False,
        inference: TurnInference | None = None,
    ) -> None:
        """With a `follower`, the turns are an earlier version, from which all that is found goes on to today's.

        With an `inference`, the rows may count other turns than these, and it decides where each belongs.
        """
        self._follower, self._is_other_version, self._inference = follower, is_other_version, inference
        self.turns, self.transcript = turns, TextFinder([turn.text for turn in turns])
        self._finder = inference or self.transcript
        self._speakers = {turn.speaker for turn in turns}

    def check(self, item: Incoming, remarks: Remarks) -> None:
        """Give each label and cause its span or turn here, and take out those that have none."""
        review, lines = item.review, item.part_lines or [item.line] * len(item.review.labels)
        parts: Sequence[Label | Attribution] = review.labels or review.attributions
        refused = set()
        for at, (part, line) in enumerate(zip(parts, lines, strict=True)):
            try:
                if isinstance(part, Attribution):
                    self._find_cause(part, item.anchors[at], item, line, remarks)
                elif part.span or (part.quote and part.support != "unsupported" and not review.updated_at):
                    self._find_label(part, item, line, remarks)
                self._follow(item, at)
            except RowError as error:
                remarks.refuse(line, str(error))
                refused.add(at)
                item.refused_modes = (*(item.refused_modes or ()), *([part.mode_id] if isinstance(part, Label) else []))
        review.labels = [label for at, label in enumerate(review.labels) if at not in refused]
        review.attributions = [cause for at, cause in enumerate(review.attributions) if at not in refused]
        review.attributions.sort(key=lambda cause: cause.rank)
        item.part_lines = [line for at, line in enumerate(item.part_lines) if at not in refused]
        if review.before_reveal:
            review.before_reveal = self._moved_snapshot(item)
        review.changed_at = field_times.with_causes(review.changed_at, lambda cause: self._set_aside(cause, item))

    def holds(self, item: Incoming) -> bool:
        """Whether every quote of the item is where it says."""
        return all(self.transcript.holds(span, quote) for span, quote in quotes_of(item)) and all(
            opening(self.transcript.texts.get(turn, "")) == text for turn, text in openings_of(item)
        )

    def _follow(self, item: Incoming, at: int) -> None:
        review = item.review
        try:
            if self._follower and review.labels:
                review.labels[at] = self._follower.label(review.labels[at])
            elif self._follower:
                review.attributions[at] = self._follower.cause(review.attributions[at])
        except UnplacedError as error:
            raise RowError(f"the trace has been read again since, and {error} in its new turns.") from error

    def _has_other_turns(self, item: Incoming) -> bool:
        return self._is_other_version or item.trace_turns not in (None, len(self.turns))

    def _refusal(self, fault: str, item: Incoming) -> RowError:
        if self._has_other_turns(item):
            there = f"into {item.trace_turns:,} turns" if item.trace_turns else "differently"
            fault = (
                f"the exporting project cut this trace {there}, this one into {len(self.turns):,}, and {fault} "
                "Import the trace in the same format in both."
            )
        return RowError(fault)

    def _only(self, found: list[T], what: str, item: Incoming) -> T:
        if self._inference and len(found) != 1:
            raise RowError(
                f"the export may count other turns than this project, and {what} fits "
                f"{'several of them' if found else 'none for certain'}. Import the labels of all annotators together, "
                "or re-read the traces in the exporting project (`masft reread`) and export again."
            )
        if not found:
            raise self._refusal(f"{what} does not occur in the trace.", item)
        if len(found) > 1:
            raise self._refusal(f"{what} occurs several times in the trace, and not at a place the row gives.", item)
        return found[0]

    def _find_label(self, label: Label, item: Incoming, line: int, remarks: Remarks) -> None:
        texts, given = self.transcript.texts, label.span or Span(*[NOT_GIVEN] * 4)
        # A turn without offsets is the whole turn.
        last = given.start_turn if given.end_turn == NOT_GIVEN else given.end_turn
        end = len(texts.get(last, "")) if given.end_offset == NOT_GIVEN else given.end_offset
        stated = span = Span(given.start_turn, max(given.start_offset, 0), last, end)
        if label.quote:
            is_vague = NOT_GIVEN in (given.start_offset, given.end_offset) and stated.fits(texts)
            inside = self.transcript.occurrences(label.quote, stated) if is_vague else []
            found = inside or self._finder.find_span(label.quote, stated)
            has_moved = label.span and not inside and found != [stated]
            span = self._only(found, "the quote", item)
            if has_moved:
                remarks.warn(_MOVED_QUOTE, f"line {line}")
        elif not span.fits(texts):
            raise self._refusal(
                "the span lies outside the trace, or has no turn. Turns and offsets count from 0.", item
            )
        label.span, label.quote = span, span.quote(texts)
        if self._has_other_turns(item):
            label.related_turns = ()  # bare numbers, which would point at other turns here

    def _find_cause(self, cause: Attribution, anchor: Anchor, item: Incoming, line: int, remarks: Remarks) -> None:
        if cause.agent and not item.review.updated_at:
            cause.agent = spelling_among(cause.agent, self._speakers)
        if anchor.source_step is not None:
            cause.turn = self._turn_of_step(anchor.source_step, cause.agent)
        elif anchor.quote:
            turn = self._only(self._finder.find_turn(anchor.quote, cause.turn), "the decisive turn's text", item)
            if cause.turn not in (None, turn):
                remarks.warn(_MOVED_CAUSE, f"line {line}")
            cause.turn = turn
        elif cause.turn is not None and self._has_other_turns(item):
            turns = self._inference.turns_of(cause.turn) if self._inference else []
            if len(turns) != 1:
                raise self._refusal("the row has no text to find the decisive turn by.", item)
            cause.turn = turns[0]
        elif cause.turn is not None and cause.turn not in self.transcript.texts:
            raise RowError(f"the trace has turns 0 to {len(self.turns) - 1} only.")
        # Only a bare number can be off unnoticed. A step of the source may be a tool's answer to the agent.
        is_bare = cause.turn is not None and anchor == Anchor() and item.trace_turns is None
        speakers = {self.turns[cause.turn or 0].speaker} if is_bare else self._speakers
        if cause.agent and cause.agent not in speakers and item.trace_turns is None:
            remarks.warn(_NOT_THEIR_TURN, f"line {line} {quoted(cause.agent)}")

    def _turn_of_step(self, step: int, agent: str | None) -> int:
        """One message of the source may be several turns. The first in which the agent acts stands for it."""
        is_numbered = any(turn.source_step is not None for turn in self.turns)
        numbers = [at for at, turn in enumerate(self.turns) if (turn.source_step if is_numbered else at) == step]
        if not numbers:
            raise RowError("the trace has no such step. Is it the run that was labelled?")
        return min(numbers, key=lambda at: (self.turns[at].speaker != agent, self.turns[at].kind == "thought"))

    def _set_aside(self, cause: Attribution, item: Incoming) -> Attribution:
        """A cause that gave way in a merge has no text to find its turn by."""
        if self._has_other_turns(item) or cause.turn not in self.transcript.texts:
            return without_turn(cause)
        return self._follower.cause_set_aside(cause) if self._follower else cause

    def _moved_snapshot(self, item: Incoming) -> str:
        snapshot = item.review.before_reveal
        if self._has_other_turns(item):
            snapshot = QuoteFollower(self.transcript).snapshot(snapshot)
        if not self._follower:
            return snapshot
        try:
            return self._follower.snapshot(snapshot)
        except UnplacedError:
            return QuoteFollower(self._follower.new).snapshot(snapshot)
