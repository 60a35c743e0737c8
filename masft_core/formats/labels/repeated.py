"""Labels that different traces share too exactly for chance, as happens when rows of a sheet slip."""

from collections import deque

from masft_core.model import ParsedTrace

_MANY_TICKS = 4
_FEW_TRACES = 100
"""Among more traces than this, some share even many ticks by chance."""
_SEQUENCE = 6

LabelBlock = tuple[tuple[str, tuple[str, ...], str], ...]
"""For each annotator who ticked anything: the name, the ticked modes and the memo."""


class RepeatedLabels:
    """Remembers the labels of one import. Blocks with no tick never count, since most sound traces have them."""

    def __init__(self) -> None:
        self._labelled = 0
        self._first_with: dict[LabelBlock | tuple[LabelBlock, ...], tuple[str, str]] = {}

    def warnings(self, readings: list[ParsedTrace]) -> list[str]:
        labelled = [reading for reading in readings if any(annotation.verdicts for annotation in reading.annotations)]
        self._labelled += len(labelled)
        repeats = []
        recent: deque[LabelBlock] = deque(maxlen=_SEQUENCE)
        for reading in labelled:
            recent.append(block := _block(reading))
            marks: list[LabelBlock | tuple[LabelBlock, ...]] = [block] if self._is_telling(block) else []
            if len(set(filter(None, recent))) >= _SEQUENCE - 1:
                marks.append(tuple(recent))
            this = reading.trace.trace_id, reading.trace.name
            earlier = [self._first_with.setdefault(mark, this) for mark in marks]
            if other := next((name for trace_id, name in earlier if trace_id != this[0]), None):
                repeats.append(f"“{this[1]}” and “{other}”")
        if not repeats:
            return []
        who = "One trace repeats" if len(repeats) == 1 else f"{len(repeats):,} traces repeat"
        return [
            f"{who} the whole label block of a different trace, such as {repeats[0]}. "
            "Repeated blocks may have been copied by mistake: check them before you report agreement or prevalence."
        ]

    def _is_telling(self, block: LabelBlock) -> bool:
        many = sum(len(modes) for _, modes, _ in block) >= _MANY_TICKS and self._labelled <= _FEW_TRACES
        return many or any(len(memo) > 80 for _, _, memo in block)


def _block(reading: ParsedTrace) -> LabelBlock:
    return tuple(
        (annotation.annotator, modes, annotation.memo)
        for annotation in reading.annotations
        if (modes := tuple(sorted(mode for mode, present in annotation.verdicts.items() if present)))
    )
