"""Reading the runs before and after a change, to compare them. No project is opened, and nothing is stored."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from masft_core.access.signals import SignalFamily
from masft_core.assist.detectors import choose_detectors, find_all
from masft_core.codebook import default_codebook
from masft_core.errors import MasftError
from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.formats.structure.error_groups import result_turn
from masft_core.formats.structure.expected import ACTIONS_TITLE, NO_ACTIONS
from masft_core.formats.structure.signals import Occurrence, action_occurrences, error_occurrences, signal_name
from masft_core.masking.masker import Masker, texts_of
from masft_core.masking.options import Masking
from masft_core.model import ParsedTrace, ToolCall
from masft_core.reports.comparison.before_after import AFTER, BEFORE, BeforeAfter, before_after
from masft_core.text.plurals import agree


class _Runs:
    """Keeps of each run only what the comparison needs. A run's key is its place here."""

    def __init__(self, masker: Masker) -> None:
        self._masker, self._detectors = masker, choose_detectors(default_codebook())
        self.rows: list[dict[str, Any]] = []
        self._anywhere: list[tuple[int, Occurrence]] = []
        self._of_actions: list[tuple[int, Occurrence]] = []
        self._with_checklist: list[int] = []
        self._failed: list[tuple[int, ToolCall, str]] = []

    def add(self, side: str, reading: ParsedTrace) -> None:
        trace, key, calls = reading.trace, len(self.rows), reading.trace.structure.calls
        self._masker.learn(texts_of(trace))
        tokens = [(each.input_tokens or 0) + (each.output_tokens or 0) for each in trace.structure.usage]
        self.rows.append(
            {"trace_key": key, "trace_id": trace.trace_id, "side": side, "outcome": trace.outcome, "task": trace.task}
            | {"meta.task_id": trace.meta.get("task_id", ""), "tokens": sum(tokens) if tokens else None}
        )
        self._failed += [(key, call, trace.turns[result_turn(call)].text) for call in calls if call.error]
        for call in calls:
            self._anywhere.append((key, Occurrence(signal_name("call", call.tool), call.tool, call.agent, call.turn)))
        for detector, finding in find_all(trace, self._detectors):
            name, turn = signal_name("detector", detector.mode_id), finding.span.start_turn
            self._anywhere.append((key, Occurrence(name, "", trace.turns[turn].speaker, turn)))
        if reading.expected or reading.reference.get(ACTIONS_TITLE) == NO_ACTIONS:
            self._with_checklist.append(key)
            self._of_actions += [
                (key, each) for each in action_occurrences(reading.expected, calls, len(trace.turns) - 1)
            ]

    def families(self) -> list[SignalFamily]:
        """Errors are masked before they are grouped, which could cut a secret into pieces that are no longer known."""
        errors = [
            (key, each)
            for key, call, text in self._failed
            for each in error_occurrences([call], {result_turn(call): self._masker.apply(text)})
        ]
        return [
            SignalFamily(self._masked([*errors, *self._anywhere])),
            SignalFamily(self._masked(self._of_actions), self._with_checklist),
        ]

    def _masked(self, found: Iterable[tuple[int, Occurrence]]) -> pd.DataFrame:
        rows = pd.DataFrame([(key, *each) for key, each in found], columns=["trace_key", *Occurrence._fields])
        for column in ("signal", "tool", "agent"):
            masked = {text: self._masker.apply(text) for text in rows[column].unique()}
            rows[column] = rows[column].map(masked).astype("category")
        return rows


def compare_files(before: Sequence[Path], after: Sequence[Path], options: ReadOptions, masking: Masking) -> BeforeAfter:
    masker, notes = Masker(masking), list[str]()
    runs, paths = _Runs(masker), {BEFORE: ", ".join(map(str, before)), AFTER: ", ".join(map(str, after))}
    for side, given in ((BEFORE, before), (AFTER, after)):
        notes += _read_side(runs, side, given, options)
    masker.learn([*paths.values(), *notes])
    table = pd.DataFrame(runs.rows).astype({"tokens": float})
    paths = {side: masker.apply(path) for side, path in paths.items()}
    found = before_after(table, runs.families(), paths, list(map(masker.apply, notes)))
    # Tasks are matched before they are masked, since two may differ only in what a pattern masks.
    for column in ("task_id", "task"):
        found.flips[column] = found.flips[column].map(masker.apply)
    return found


def _read_side(runs: _Runs, side: str, paths: Sequence[Path], options: ReadOptions) -> list[str]:
    """Returns what the user should know. A file that is refused ends it all: the rest would give a wrong rate."""
    notes, seen, n_read = list[str](), set[tuple[object, ...]](), 0
    for result in read_paths(paths, options):
        if result.status == "refused":
            raise MasftError(f"{result.path}: {result.reason} Nothing was compared.")
        if result.status == "skipped":
            notes.append(f"{result.path} was skipped. {result.reason}")
        notes += [f"{result.path}: {warning}" for warning in result.warnings]
        for reading in result.readings:
            trace, n_read = reading.trace, n_read + 1
            if (facts := (trace.trace_id, trace.system, trace.outcome, *sorted(trace.meta.items()))) not in seen:
                seen.add(facts)
                runs.add(side, reading)
    if not seen:
        raise MasftError(f"No run was found in {', '.join(map(str, paths))}. `masft formats` lists what can be read.")
    if copies := n_read - len(seen):
        notes.append(
            agree(
                f"{{n}} {{run|runs}} of the {side} side only {{repeats|repeat}} another, and {{is|are}} left out.",
                copies,
            )
        )
    return notes
