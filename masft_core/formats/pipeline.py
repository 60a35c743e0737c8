"""An import, one way: paths → entries → files → documents → runs → traces.

`files/containers.py` lists the entries, `files/unpacking.py` opens them, `documents.py` decodes a file, `multi_file.py`
holds back those that belong together, `registry.py` finds their runs, and `normalise.py` makes traces of them.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Literal, Self

from masft_core.errors import MasftError
from masft_core.formats import documents, plugin_readers, registry
from masft_core.formats.base import Document, Format, NotATraceError, Run
from masft_core.formats.files import containers, limits
from masft_core.formats.files.containers import Entry, JsonlPart
from masft_core.formats.files.decoding import Decoder, clean_text, encoding_named
from masft_core.formats.files.json_text import BrokenJsonError
from masft_core.formats.files.unpacking import File, unpacked
from masft_core.formats.labels.misplaced import TRACES_TABLE, TracesTableError
from masft_core.formats.labels.repeated import RepeatedLabels
from masft_core.formats.large_files import format_of_lines, jsonl_parts, read_part
from masft_core.formats.multi_file import Group, MultiFileRuns, TiedFile, tied_file
from masft_core.formats.normalise import normalised
from masft_core.formats.readers.generic import text_log
from masft_core.formats.readers.generic.mapped import JsonMapping, mapping_from, with_mapping
from masft_core.formats.released.decoding import FileEnd, ReleasedDecoder
from masft_core.formats.self_check import doubts
from masft_core.model import ParsedTrace
from masft_core.plugins import PluginFile


@dataclass(frozen=True, slots=True)
class ReadOptions:
    format: str | None = None
    """A format's name, to skip detection."""
    turn_pattern: str | None = None
    """A regular expression with a `speaker` group that matches where each turn of a text log starts."""
    run_key: str = ""
    """Enters the trace id, to keep identical transcripts from separate runs apart."""
    encoding: str | None = None
    """Of every file that is text. Without it, each file's is detected."""
    mapping: JsonMapping | None = None
    released_end: FileEnd | None = None
    """Set for a file that a release before 1.3 stored, which is decoded as it was then."""
    plugins: tuple[PluginFile, ...] = ()
    """They are never saved."""

    def decoder(self) -> Decoder:
        encoding = encoding_named(self.encoding)
        return ReleasedDecoder(None, encoding, self.released_end) if self.released_end else Decoder(encoding)

    def saved(self) -> str:
        """As JSON for a trace's provenance, which has the run key apart."""
        chosen = {"format": self.format, "turn_pattern": self.turn_pattern, "encoding": self.encoding}
        chosen_all = chosen | {"mapping": self.mapping and self.mapping.stated(), "decoding": "chardet"}
        return json.dumps({name: value for name, value in chosen_all.items() if value})

    @classmethod
    def from_saved(cls, saved: str | None, run_key: str) -> Self:
        chosen = json.loads(saved or "{}")
        mapping = chosen.pop("mapping", None)
        end: FileEnd | None = None if chosen.pop("decoding", None) else "dropped"
        return cls(**chosen, run_key=run_key, mapping=mapping and mapping_from(mapping), released_end=end)


@dataclass(slots=True)
class FileResult:
    """What came of one file. A very large file of records arrives as several results with the same path."""

    path: str
    """As the user named it, with forward slashes; a zip's member follows the zip's own path."""
    status: Literal["read", "skipped", "refused"]
    reason: str = ""
    """Why it was skipped or refused."""
    format: str = ""
    raw: bytes = b""
    """The bytes that the readings came from."""
    readings: list[ParsedTrace] = field(default_factory=list)
    """Each with `trace_id`, `name` and `system` set, and with no text that UTF-8 cannot hold."""
    warnings: list[str] = field(default_factory=list)
    progress: float = 0.0
    """The share of all the input that is done, from 0 to 1."""
    companions: list[tuple[str, bytes]] = field(default_factory=list)
    """The path and bytes of the other files that each of the readings came from."""
    is_unreachable: bool = False


FileOrGroup = File | Group
ResultOrTie = FileResult | TiedFile
ReadAll = Callable[[Iterator[FileOrGroup]], Iterator[ResultOrTie]]


def read_paths(paths: Sequence[Path], options: ReadOptions, relative_to: Path | None = None) -> Iterator[FileResult]:
    """Read files, folders and zips lazily, in a stable order. Bad content is a result, never an exception.

    With `relative_to`, results name their files from that folder on, as uploads need.
    """
    return read_entries(containers.entries_on_disk(paths, relative_to), options)


def read_entries(entries: Iterable[Entry], options: ReadOptions) -> Iterator[FileResult]:
    """As `read_paths`, also for `containers.entries_in_memory`. Faulty options raise `MasftError` at once."""
    return Pipeline(options).results(file for entry in entries for file in unpacked(entry))


class Pipeline:
    def __init__(self, options: ReadOptions) -> None:
        self._run_key, self._decoder = options.run_key, options.decoder()
        self._labels = RepeatedLabels()
        self.ties: set[str] = set()
        """What may tie the files that were read to others. It is known once all results are taken."""
        self._format = registry.format_named(options.format) if options.format else None
        self._formats = (self._format,) if self._format else registry.FORMATS
        self._pattern = text_log.with_pattern(options.turn_pattern) if options.turn_pattern else None
        self._mapping = with_mapping(options.mapping) if options.mapping else None
        is_told_how = options.format or options.turn_pattern or options.mapping
        self._plugins = {} if is_told_how else plugin_readers.formats_of(options.plugins)

    def results(self, files: Iterable[File], read_all: ReadAll | None = None) -> Iterator[FileResult]:
        """`read_all` gives what `read` does for each item, in order. It may have other processes do that."""
        with SpooledTemporaryFile(limits.PART_BYTES) as scratch:
            multi_file_runs = MultiFileRuns(scratch)
            for result in self._in_order(files, multi_file_runs, read_all or self._read_here):
                result.warnings += map(clean_text, self._labels.warnings(result.readings))
                result.progress = max(0, result.progress - multi_file_runs.share)
                yield result

    def _read_here(self, items: Iterator[FileOrGroup]) -> Iterator[ResultOrTie]:
        for item in items:
            yield from self.read(item)

    def _in_order(
        self, files: Iterable[File], multi_file_runs: MultiFileRuns, read_all: ReadAll
    ) -> Iterator[FileResult]:
        for result in read_all(item for file in files for item in self._whole_or_in_parts(file)):
            if isinstance(result, TiedFile):
                multi_file_runs.add(result)
            else:
                yield result
        self.ties |= multi_file_runs.ties()
        for result in read_all(multi_file_runs.groups()):
            assert isinstance(result, FileResult)
            result.progress = 1
            yield result

    def parts_of(self, file: File) -> Iterator[File] | None:
        """None unless it is a large file with a run on each line."""
        if not file.rest or self._by_plugin(file, []):
            return None
        found_as = format_of_lines(file, self._mapping or self._format, self._decoder)
        return jsonl_parts(file, file.rest, found_as) if found_as else None

    def _whole_or_in_parts(self, file: File) -> Iterator[File]:
        if not file.rest:
            yield file
            return
        try:
            with containers.clear_failures():
                if parts := self.parts_of(file):
                    yield from parts
                    return
                limits.check_file_size(file.entry.size)
                file.raw, file.rest = containers.read_whole(file.rest, file.raw), None
        except Exception as error:
            file.raw, file.error = b"", error
        yield file

    def read(self, item: FileOrGroup) -> list[ResultOrTie]:
        """One file, one part of a file, or one group of files. It needs nothing from the items before it."""
        return list(self._group(item)) if isinstance(item, Group) else self._or_failure(item, may_wait=True)

    def _file(self, file: File, may_wait: bool) -> ResultOrTie:
        if file.error:
            raise file.error
        faults: list[str] = []
        is_later_part = file.entry.part and file.entry.part.offset
        if not is_later_part and (own := self._by_plugin(file, faults)):
            own.warnings += faults
            return own
        try:
            result = self._part(file, file.entry.part) if file.entry.part else self._whole(file, may_wait)
            if isinstance(result, FileResult):
                if faults and result.format == text_log.FORMAT.name:
                    raise MasftError("Nothing was guessed in its place.")
                result.warnings += faults
            return result
        except MasftError as error:
            if faults:
                raise MasftError(" ".join([*faults, str(error)])) from error
            raise

    def _by_plugin(self, file: File, faults: list[str]) -> FileResult | None:
        """A plugin that fails leaves the file to the other readers."""
        if not self._plugins:
            return None
        try:
            log = documents.log_of(file, self._decoder)
        except MasftError:
            return None
        for known, plugin in self._plugins.items():
            document = replace(log, warnings=list(log.warnings))
            try:
                if runs := [run for run in known.read(document) if run.reading.trace.turns]:
                    return self._traces(file, known, runs, document.warnings)
            except Exception as error:
                faults.append(clean_text(plugin.failure(error)))
        return None

    def _part(self, file: File, part: JsonlPart) -> FileResult:
        chosen = self._mapping or self._format
        runs, warnings = read_part(file, part, chosen, self._decoder)
        return self._traces(file, chosen or registry.format_named(part.format), runs, warnings)

    def _whole(self, file: File, may_wait: bool) -> ResultOrTie:
        try:
            document = documents.document_of(file, self._decoder)
            if self._mapping and self._mapping.detect(document):
                return self._read(file, document, self._mapping)
            tied = tied_file(file, document, self._formats) if may_wait else None
            return tied or self._alone(file, document)
        except TracesTableError:
            return FileResult(clean_text(file.entry.path), "read", "", TRACES_TABLE, file.raw, progress=file.entry.end)
        except (NotATraceError, BrokenJsonError):
            # The user says that it is a log, although it looked like a table or like JSON.
            if self._pattern or self._format is text_log.FORMAT:
                with suppress(NotATraceError):
                    return self._read(file, documents.log_of(file, self._decoder), self._pattern or self._format)
            raise

    def _alone(self, file: File, document: Document) -> FileResult:
        chosen = self._format
        if self._pattern and document.text is not None:
            if chosen is None and documents.is_known_log(document, document.text):
                document.warnings.append(text_log.PATTERN_UNUSED)
            elif chosen in (None, text_log.FORMAT) or (chosen and not chosen.detect(document)):
                chosen = self._pattern
        return self._read(file, document, chosen)

    def _read(self, file: File, document: Document, chosen: Format | None) -> FileResult:
        found_as, runs = registry.read_fully(document, chosen)
        is_guess = found_as is text_log.FORMAT and not file.entry.named and not chosen
        if is_guess and not text_log.is_convincing(runs[0].reading.trace.turns):
            raise NotATraceError("It is text in no known format, and does not look like a dialogue.")
        return self._traces(file, found_as, runs, document.warnings)

    def _group(self, group: Group) -> Iterator[ResultOrTie]:
        fault = ""
        if len(group.files) > 1:
            try:
                yield from self._together(group)
                return
            except Exception as error:  # one odd file must not cost the others
                fault = f"It could not be read together with the other files of its run. {_reason(error)}"
        for file in group.files:
            for result in self._or_failure(file, may_wait=False):
                assert isinstance(result, FileResult)
                result.warnings += filter(None, [clean_text(fault)])
                yield result

    def _together(self, group: Group) -> list[FileResult]:
        """A result for each set of files that some runs came from. The first also keeps the files that gave none."""
        read = [documents.document_of(file, self._decoder) for file in group.files]
        known = registry.format_named(group.format)
        by_files: dict[tuple[int, ...], list[Run]] = defaultdict(list)
        for run in registry.read_together(read, known):
            tied = tuple(index for index, ties in enumerate(group.ties) if not ties.isdisjoint(run.ties))
            by_files[tied or tuple(range(len(read)))].append(run)
        unused = sorted(set(range(len(read))).difference(*by_files))
        results: list[FileResult] = []
        for indexes, runs in by_files.items():
            first, *others = (group.files[index] for index in (*indexes, *unused))
            warnings = [] if results else [warning for document in read for warning in document.warnings]
            results.append(result := self._traces(first, known, runs, warnings))
            result.companions, unused = [(clean_text(other.entry.path), other.raw) for other in others], []
        return results

    def _traces(self, file: File, found_as: Format, runs: list[Run], warnings: list[str]) -> FileResult:
        readings = normalised(runs, file.entry.path, found_as, self._run_key)
        doubted = doubts(file.raw, found_as, [reading.trace for reading in readings])
        notes = [clean_text(note) for note in dict.fromkeys([*warnings, *doubted])]
        path = clean_text(file.entry.path)
        return FileResult(path, "read", "", found_as.name, file.raw, readings, notes, file.entry.end)

    def _or_failure(self, file: File, may_wait: bool) -> list[ResultOrTie]:
        try:
            with containers.clear_failures():
                results = [self._file(file, may_wait)]
        except Exception as error:  # one odd file must not end the import of thousands
            results = list(self._failure(file, error))
        if not any(isinstance(result, TiedFile) for result in results):
            file.raw = b""  # let go of it before the next file is read
        return results

    def _failure(self, file: File, error: Exception) -> Iterator[FileResult]:
        entry = file.entry
        reason, skipped = _reason(error), isinstance(error, NotATraceError) and not entry.named
        if skipped and not file.error and documents.is_false_json(file, self._decoder):
            reason, skipped = f"It is named as JSON, but is not valid JSON. {reason}", False
        if not (entry.depth and entry.allowance.exhausted):  # else the outermost file is refused
            status: Literal["skipped", "refused"] = "skipped" if skipped else "refused"
            result = FileResult(clean_text(entry.path), status, clean_text(reason), progress=entry.end)
            result.is_unreachable = isinstance(error, containers.UnreachableError)
            yield result


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return str(limits.too_deep())
    if isinstance(error, MemoryError):
        return "There is not enough memory to read it. Split it."
    if isinstance(error, MasftError):
        return str(error)
    return f"Its content is not what its format leads one to expect ({type(error).__name__}: {str(error)[:200]})."
