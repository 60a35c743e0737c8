"""A scan from end to end: batches of files go to workers, their rows become tables, and a sample is imported."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from masft_core import plugins
from masft_core.access.traces import get_codebook
from masft_core.assist.detectors.own import add_codes, mode_of
from masft_core.errors import MasftError, UsageError
from masft_core.formats.files import limits
from masft_core.formats.files.decoding import clean_text
from masft_core.formats.files.locations import Located, located
from masft_core.formats.files.unpacking import unpacked
from masft_core.formats.pipeline import Pipeline
from masft_core.importing.scan.output import Batches, Output
from masft_core.importing.scan.queries import saved_queries
from masft_core.importing.scan.reading import Task, fetch_traces, scan_files
from masft_core.importing.scan.sample import check_round, start_scanned_round
from masft_core.importing.scan.values import Orders, ScanReport, ScanRequest
from masft_core.importing.traces.equal_runs import EqualRuns, merged
from masft_core.importing.traces.files import Progress
from masft_core.importing.traces.path_pattern import PathPattern
from masft_core.importing.traces.store_traces import store_traces
from masft_core.importing.traces.to_store import TraceToStore
from masft_core.random_draw import quotas, shuffled
from masft_core.runtime.operations import Session
from masft_core.runtime.release import release
from masft_core.runtime.workers import Cluster, Workers
from masft_core.store.scans import DrawnTrace, ScannedCopy, ScanRows
from masft_core.text.plurals import count

MOST_REFUSALS, MOST_STRATA, MOST_KEYS = 100, 10_000, 1_000
_TRACES_AT_ONCE = 50
_READING = 0.9
"""Its share of the progress."""


def scan(session: Session, request: ScanRequest, progress: Progress | None = None) -> ScanReport:
    if request.sample < 0 or (request.stratify and not request.sample):
        raise UsageError("A sample, with or without strata, needs at least 1 trace.")
    if request.equal and not request.stratify:
        raise UsageError("Equal strata need a field to stratify by.")
    # Faulty options are refused here, once, and not by every worker.
    pipeline = Pipeline(request.options.for_reading())
    if request.options.path_pattern:
        PathPattern(request.options.path_pattern)
    if request.sample:
        session.call(check_round, request)
    queries, notes = session.call(saved_queries)
    codebook = session.call(get_codebook)
    if own := plugins.load("detector", request.options.plugins):
        codebook = session.call(add_codes, [mode_of(plugin, codebook) for plugin in own])
    orders = Orders(request.options, codebook, queries, release())
    tell = progress or (lambda *_: None)
    with closing(Cluster(request.scheduler) if request.scheduler else Workers()) as workers:
        output = Output(request.output)
        tell(0, "Listing the files")
        files = (file for file in located(request.paths) if not output.holds(file))
        with closing(Batches((part for file in files for part in _parts(file, pipeline)), orders)) as batches:
            return _Scan(session, request, orders, workers, output, batches, tell, ScanReport(notes=notes)).run()


def _parts(file: Located, pipeline: Pipeline) -> list[Located]:
    """A large JSONL file on this machine in parts, which workers share. Any other file as it is."""
    if file.url or file.size <= limits.PART_BYTES:
        return [file]
    # Whoever reads the file reports what is wrong with it.
    with suppress(Exception), closing(unpacked(file.entry())) as inside:
        head = next(inside)
        if not head.entry.depth and (parts := pipeline.parts_of(head)):
            return [file._replace(size=each.entry.size, part=each.entry.part) for each in parts]
    return [file]


@dataclass
class _Scan:
    session: Session
    request: ScanRequest
    orders: Orders
    workers: Workers
    output: Output
    batches: Batches
    tell: Progress
    report: ScanReport

    def run(self) -> ScanReport:
        report, groups = self.report, {number: [number] for number in range(len(self.batches.sizes))}
        report.resumed, apart = self._read(groups, "Reading"), list(map(self.batches.name, groups.values()))
        with self.output.rows(apart) as rows:
            groups = _joined(groups, rows.tied_batches())
        tied = {first: group for first, group in groups.items() if len(group) > 1}
        self._read(tied, "Joining runs from several files")
        names = list(map(self.batches.name, groups.values()))
        self.tell(_READING, "Writing the tables")
        with self.output.rows(names) as rows:
            report.traces, report.repeats, identity = rows.settle_repeats(_separate_runs)
            if len(keys := rows.meta_keys()) > MOST_KEYS:
                report.notes.append(f"Of {len(keys):,} metadata keys, the table of traces has the first {MOST_KEYS:,}.")
            self.output.write(rows, "traces", "traces/traces.parquet", keys[:MOST_KEYS])
            report.labels = self.output.write(rows, "labels", "labels/labels.parquet")
            self.output.write(rows, "files", "files.parquet")
            statuses, report.refusals = rows.files_by_status(), rows.refusals(MOST_REFUSALS)
            report.skipped, report.refused = statuses.get("skipped", 0), statuses.get("refused", 0)
            if warnings := statuses.get("warning"):
                report.notes.append(f"files.parquet lists {count(warnings, 'warning')}.")
            if self.request.sample and report.traces:
                self._import_sample(rows, groups, keys, identity)
        self.output.keep_only(apart + names)
        return report

    def _read(self, groups: dict[int, list[int]], doing: str) -> float:
        """Returns the share that was there already."""
        sizes = {first: sum(self.batches.sizes[number] for number in group) for first, group in groups.items()}
        due = [first for first, group in groups.items() if self.batches.name(group) not in self.output.done]
        total = max(sum(sizes.values()), 1)
        before = done = total - sum(map(sizes.__getitem__, due))

        def tell() -> None:
            how_far = f"{doing}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
            self.tell(_READING * done / total, self.workers.waits_for() or how_far)

        tasks = (Task(self.orders, first, self.batches.files(groups[first])) for first in due)
        for task, rows in self.workers.map(scan_files, tasks, tell):
            self.output.put(self.batches.name(groups[task.batch]), rows)
            done += sizes[task.batch]
        return before / total

    def _import_sample(self, rows: ScanRows, groups: dict[int, list[int]], keys: Sequence[str], identity: str) -> None:
        request, field, report = self.request, self.request.stratify, self.report
        if field not in ("", "system", "outcome") and field.removeprefix("meta.") not in keys:
            known = ", ".join(["system", "outcome", *keys[:20]])
            raise MasftError(
                f"No trace has the field “{field}”. Choose from {known}, and scan again: no file is read twice."
            )
        if len(sizes := rows.strata(field, MOST_STRATA + 1)) > MOST_STRATA:
            raise MasftError(f"“{field}” has more than {MOST_STRATA:,} values, which is too many strata.")
        in_order = {name: sizes[name] for name in shuffled(sizes, request.seed)}
        drawn = rows.draw(field, quotas(in_order, min(request.sample, report.traces), request.equal), request.seed)
        fetched = self._fetch(drawn, groups)
        if len(fetched) < len(drawn):
            raise MasftError("Some files changed or went away during the scan, so no sample was imported. Scan again.")
        of_trace, strata = {each.trace_id: each.stratum for each in drawn}, {}
        for start in range(0, len(fetched), _TRACES_AT_ONCE):
            some = fetched[start : start + _TRACES_AT_ONCE]
            ids = [each.arrival.reading.trace.trace_id for each in some]
            for trace_id, receipt in zip(ids, store_traces(self.session, some), strict=True):
                strata[receipt.trace_id] = of_trace[trace_id]
        report.round = self.session.call(start_scanned_round, request, identity, strata, sizes)
        report.sampled = len(strata)

    def _fetch(self, drawn: Sequence[DrawnTrace], groups: dict[int, list[int]]) -> list[TraceToStore]:
        """Reads again the files that hold the drawn traces."""
        wanted, sources = defaultdict[int, list[DrawnTrace]](list), set[str]()
        for each in drawn:
            wanted[each.batch].append(each)
            # A member of an archive is named by the archive's path and its own.
            sources.update(
                path[:end] for path in each.files for end in range(len(path) + 1) if path[end : end + 1] in "/"
            )

        def task(batch: int) -> Task:
            files = [file for file in self.batches.files(groups[batch]) if clean_text(file.shown) in sources]
            return Task(self.orders, batch, files, wanted[batch])

        def tell() -> None:
            self.tell(_READING + (1 - _READING) * len(fetched) / len(wanted), "Importing the sample")

        fetched: dict[int, Sequence[TraceToStore]] = {}
        for given, of_batch in self.workers.map(fetch_traces, map(task, wanted), tell):
            fetched[given.batch] = of_batch
        return [each for batch in wanted for each in fetched[batch]]


def _separate_runs(copies: Sequence[ScannedCopy]) -> list[ScannedCopy]:
    """Of the readings of one transcript, the first of each run, as an import would store it."""
    equal, runs = EqualRuns(), dict[str, ScannedCopy]()
    for copy in copies:
        placement = equal.place(copy.statement, copy.trace_id, ())
        run = runs.setdefault(placement.trace_id, replace(copy, trace_id=placement.trace_id))
        run.outcome, run.meta = merged(run, copy, placement.corrects)
    return list(runs.values())


def _joined(groups: dict[int, list[int]], ties: Sequence[Sequence[int]]) -> dict[int, list[int]]:
    """Tied batches are read again as one, which is named by the first."""
    group_of = dict(groups)
    for one, other in ties:
        if group_of[one] is not group_of[other]:
            smaller, larger = sorted((group_of[one], group_of[other]), key=len)
            larger += smaller
            group_of.update(dict.fromkeys(smaller, larger))
    return {min(group): sorted(group) for group in {id(group): group for group in group_of.values()}.values()}
