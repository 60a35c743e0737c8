"""Holding imported spans, quotes and turns against the stored text."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from masft_core.model import Label, Span
from masft_core.project.label_import.values import NOT_GIVEN, Incoming, Remarks, RowError


class Transcript:
    def __init__(self, texts: list[str]) -> None:
        self.texts = dict(enumerate(texts))

    @cached_property
    def _whole(self) -> str:
        return "\n".join(self.texts.values())

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(text) + 1 for text in self.texts.values())]

    def check(self, item: Incoming, remarks: Remarks) -> None:
        """Give each label its span and quote, and take out the labels and attributions that have no place."""
        review, kept = item.review, []
        lines = item.part_lines or [item.line] * len(review.labels)
        for label, line in zip(review.labels, lines if review.labels else [], strict=True):
            try:
                if label.span or (label.quote and label.support != "unsupported" and not review.updated_at):
                    self._anchor(label, line, remarks)
                kept.append(label)
            except RowError as error:
                remarks.refuse(line, str(error))
                item.refused_modes = (*(item.refused_modes or ()), label.mode_id)
        review.labels = kept
        for attribution, line in list(zip(review.attributions, item.part_lines, strict=False)):
            if attribution.turn is not None and attribution.turn not in self.texts:
                remarks.refuse(line, "the trace has no such turn. Turns count from 0.")
                review.attributions.remove(attribution)
                item.refused_modes = ()

    def _anchor(self, label: Label, line: int, remarks: Remarks) -> None:
        given = label.span or Span(*[NOT_GIVEN] * 4)
        span = self._filled(given)
        has_offsets = NOT_GIVEN not in (given.start_offset, given.end_offset)
        if span.fits(self.texts):
            text = span.quote(self.texts)
            # Spreadsheets trim cells and change their line ends.
            if label.quote in (None, text) or (has_offsets and label.quote and label.quote.split() == text.split()):
                label.span, label.quote = span, text
                return
        if not label.quote:
            raise RowError("the span lies outside the trace, or has no turn. Turns and offsets count from 0.")
        found = self._occurrences(label.quote, span) if span.fits(self.texts) and not has_offsets else []
        if len(found) != 1:
            found = self._occurrences(label.quote, None)
            if len(found) == 1 and label.span:
                kind = "{n} {quote was|quotes were} not at {its|their} stated place and {was|were} re-anchored"
                remarks.warn(kind, f"line {line}")
        if not found:
            raise RowError("the quote does not occur in the trace.")
        if len(found) > 1:
            raise RowError("the quote occurs several times in the trace, and no turn and offsets point at one of them.")
        label.span, label.quote = found[0], found[0].quote(self.texts)

    def _filled(self, span: Span) -> Span:
        """A turn without offsets is the whole turn."""
        last = span.start_turn if span.end_turn == NOT_GIVEN else span.end_turn
        end = len(self.texts.get(last, "")) if span.end_offset == NOT_GIVEN else span.end_offset
        return Span(span.start_turn, max(span.start_offset, 0), last, end)

    def _occurrences(self, quote: str, within: Span | None) -> list[Span]:
        """The first two, which is enough to tell one from several."""
        starts = self._starts
        low, high = 0, len(self._whole)
        if within:
            low, high = starts[within.start_turn] + within.start_offset, starts[within.end_turn] + within.end_offset
        for text in filter(None, (quote, quote.replace("\r\n", "\n"), quote.replace("\r\n", "\n").strip())):
            if (first := self._whole.find(text, low, high)) >= 0:
                places = [first, self._whole.find(text, first + 1, high)]
                return [Span(*self._point(at), *self._point(at + len(text))) for at in places if at >= 0]
        return []

    def _point(self, position: int) -> tuple[int, int]:
        turn = bisect_right(self._starts, position) - 1
        return turn, position - self._starts[turn]
