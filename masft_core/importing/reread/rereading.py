"""A re-read. Files are read here, in the caller, and the project puts the runs in place a few at a time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from masft_core.formats import plugin_readers
from masft_core.formats.pipeline import FileResult, read_entries
from masft_core.formats.readers.generic import text_log
from masft_core.importing.reread import sources, storing
from masft_core.importing.reread.sources import StoredTrace
from masft_core.importing.reread.values import RereadReport, RereadRow, RereadRun
from masft_core.importing.traces.files import Progress
from masft_core.importing.traces.to_store import source_id_of
from masft_core.model import ParsedTrace
from masft_core.plugins import PluginFile
from masft_core.runtime import backup_and_check
from masft_core.runtime.operations import Context, Session, operation
from masft_core.store.labels.statements import Statement, facts_of, of_separate_runs

BATCH_CHARACTERS, BATCH_TRACES = 2_000_000, 200
"""Saves wait while a batch is put in place."""

_NOT_FOUND = "Today's readers do not find this run in its file."
_PATTERN = f"{_NOT_FOUND} If a turn pattern cut it, the first release did not store that pattern."
_RENAMED = "An agent that somebody blamed has another name in the new turns."
_SEVERAL = "Today's readers find several runs in it. Import its file again with a run key to have them apart."


def reread(
    session: Session,
    dry_run: bool = False,
    progress: Progress | None = None,
    names_blame: bool = True,
    plugins: tuple[PluginFile, ...] = (),
) -> RereadReport:
    """Read every trace's stored files again, after a backup of the labels."""
    stored = session.call(sources.stored_traces)
    # The old turns stay where they are, so the labels alone can take the project back.
    backup = session.call(backup_and_check.back_up, None, True).path if stored and not dry_run else None
    rows = reread_traces(session, stored, dry_run, progress, plugins)
    for row in rows:
        row.renamed = _RENAMED if row.renamed and not names_blame else row.renamed
    return RereadReport(dry_run, rows, backup)


def reread_traces(
    session: Session,
    stored: Sequence[StoredTrace],
    dry_run: bool = False,
    progress: Progress | None = None,
    plugins: tuple[PluginFile, ...] = (),
) -> list[RereadRow]:
    work = _Work(session, stored, dry_run, plugins)
    work.read(stored, progress, as_first_read=False)
    # The first release did not record that a format was chosen by hand.
    work.read([trace for trace in work.waiting.values() if trace.trace_id not in work.split], None, as_first_read=True)
    if work.waiting and not dry_run:
        session.call(storing.mark, list(work.waiting), False)
    order = {trace.trace_id: index for index, trace in enumerate(stored)}
    return sorted([*work.rows, *map(work.left, work.waiting.values())], key=lambda row: order[row.trace_id])


@operation(lead=True)
def separate_runs(ctx: Context) -> dict[str, Statement]:
    return ctx.store.labels.cached("separate runs", ["statements"], lambda: of_separate_runs(ctx.store.labels))


class _Work:
    def __init__(
        self, session: Session, stored: Sequence[StoredTrace], dry_run: bool, plugins: tuple[PluginFile, ...]
    ) -> None:
        self._session, self._dry_run, self._plugins = session, dry_run, plugins
        self._by_id = {trace_id: trace for trace in stored for trace_id in (trace.trace_id, *trace.other_ids)}
        self._separate: dict[str, list[tuple[StoredTrace, Statement]]] = defaultdict(list)
        """By transcript id, the runs that were kept apart from another with the same transcript."""
        for trace_id, statement in session.call(separate_runs).items():
            if trace_id in self._by_id:
                self._separate[statement.transcript_id].append((self._by_id[trace_id], statement))
        self._batch: list[RereadRun] = []
        self._others: list[ParsedTrace] = []
        self._size = 0
        self._refusals: dict[str, str] = {}
        self.waiting = {trace.trace_id: trace for trace in stored}
        self.split: set[str] = set()
        self.rows: list[RereadRow] = []

    def read(self, stored: Sequence[StoredTrace], progress: Progress | None, as_first_read: bool) -> None:
        sets = sources.readings_apart(stored, as_first_read)
        done, total = 0, sum(map(len, sets.values()))
        for (options, _), files in sets.items():
            for result in read_entries(sources.entries(self._session, files), replace(options, plugins=self._plugins)):
                if progress:
                    progress((done + result.progress * len(files)) / total, result.path)
                self._take(result)
            done += len(files)
        self._flush()

    def _take(self, result: FileResult) -> None:
        if result.status != "read":
            self._refusals.setdefault(result.path, result.reason)
        raws = (result.raw, *(raw for _, raw in result.companions))
        is_plugins = result.format.startswith(plugin_readers.PREFIX)
        source_ids = {source_id_of(raw) for raw in raws}
        self._take_separate_runs(result.readings, source_ids)
        distinct = {reading.trace.trace_id: reading for reading in result.readings}
        claims = Counter(trace.trace_id for reading in distinct.values() for trace in self._traces_of(reading))
        for reading in result.readings:
            found = self._traces_of(reading)
            if any(claims[trace.trace_id] > 1 for trace in found):
                self.split.update(trace.trace_id for trace in found)
            elif own := [trace for trace in found if self._is_its_reading(trace, reading, source_ids)]:
                self._batch.append(
                    RereadRun([self.waiting.pop(trace.trace_id).trace_id for trace in own], reading, is_plugins)
                )
                self._size += sum(len(turn.text) for turn in reading.trace.turns)
            elif found and found[0].is_due and reading.trace.trace_id not in self._separate:
                # The turns are not needed, and may be many.
                self._others.append(replace(reading, trace=replace(reading.trace, turns=[])))
            if self._size > BATCH_CHARACTERS or len(self._batch) + len(self._others) >= BATCH_TRACES:
                self._flush()

    def _take_separate_runs(self, readings: Sequence[ParsedTrace], source_ids: set[str]) -> None:
        """Where a file has the transcript several times, each run takes the reading that states most of its facts."""
        equal = defaultdict(list)
        for reading in readings:
            for transcript_id in self._separate.keys() & {reading.trace.trace_id, *reading.former_ids}:
                trace = reading.trace
                equal[transcript_id].append((facts_of(trace.system, trace.outcome, trace.meta).items(), reading))
        for transcript_id, offered in equal.items():
            for stored, statement in self._separate[transcript_id]:
                if stored.trace_id in self.waiting and stored.files[0].source_id in source_ids:
                    shared = [len(facts & statement.facts.items()) for facts, _ in offered]
                    reading = offered[shared.index(max(shared))][1]
                    own = replace(reading, trace=replace(reading.trace, trace_id=stored.trace_id), former_ids=[])
                    self._batch.append(RereadRun([self.waiting.pop(stored.trace_id).trace_id], own))
                    self._size += sum(len(turn.text) for turn in reading.trace.turns)

    def _traces_of(self, reading: ParsedTrace) -> list[StoredTrace]:
        ids = [trace_id for trace_id in (reading.trace.trace_id, *reading.former_ids) if trace_id in self._by_id]
        return list({self._by_id[trace_id].trace_id: self._by_id[trace_id] for trace_id in ids}.values())

    def _is_its_reading(self, trace: StoredTrace, reading: ParsedTrace, source_ids: set[str]) -> bool:
        """Of all the files that hold a transcript, the one that it was first read from decides."""
        is_a_piece = trace.other_ids and not reading.former_ids
        return trace.trace_id in self.waiting and trace.files[0].source_id in source_ids and not is_a_piece

    def _flush(self) -> None:
        if self._batch:
            self.rows += self._session.call(storing.put_in_place, self._batch, self._dry_run)
        if self._others and not self._dry_run:
            self._session.call(storing.note_other_files, self._others)
        self._batch, self._others, self._size = [], [], 0

    def left(self, trace: StoredTrace) -> RereadRow:
        file = trace.files[0]
        if trace.trace_id in self.split:
            why = _SEVERAL
        elif file.format.startswith(plugin_readers.PREFIX):
            name = file.format.removeprefix(plugin_readers.PREFIX)
            why = f"It needs the plugin “{name}” to be read again. {self._refusals.get(file.path, '')}".strip()
        elif file.format == text_log.FORMAT.name:
            why = _PATTERN
        else:
            why = f"{_NOT_FOUND} {self._refusals.get(file.path, '')}".strip()
        return RereadRow(trace.trace_id, trace.name, "left as it was", trace.n_turns, trace.n_turns, detail=why)
