"""What the user says about an import, and what that adds to the traces of each file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from masft_core.formats.pipeline import FileResult, ReadOptions
from masft_core.formats.readers.generic.mapped import JsonMapping
from masft_core.importing.traces.equal_runs import statement_of
from masft_core.importing.traces.path_pattern import PathPattern
from masft_core.plugins import PluginFile
from masft_core.store.labels.statements import Statement
from masft_core.store.labels.traces import META_PREFIX
from masft_core.text.plurals import count


@dataclass(frozen=True)
class ImportOptions:
    format: str | None = None
    system: str | None = None
    meta: Mapping[str, str] = field(default_factory=dict)
    path_pattern: str | None = None
    turn_pattern: str | None = None
    run_key: str = ""
    labels: bool = True
    """Whether labels inside the files become reviews."""
    dry_run: bool = False
    encoding: str | None = None
    mapping: JsonMapping | None = None
    plugins: tuple[PluginFile, ...] = ()

    def for_reading(self) -> ReadOptions:
        return ReadOptions(
            self.format, self.turn_pattern, self.run_key, self.encoding, self.mapping, plugins=self.plugins
        )


class FactsFromOptions:
    """Gives traces the system and the metadata that the user typed, or that the path pattern finds."""

    def __init__(self, options: ImportOptions) -> None:
        self.options = options
        self._pattern = PathPattern(options.path_pattern) if options.path_pattern else None

    def apply(self, result: FileResult) -> list[Statement]:
        """Returns what the file and the options together state about each reading."""
        options, from_path = self.options, (self._pattern and self._pattern.match(result.path)) or {}
        meta, system = {**from_path, **options.meta}, options.system or from_path.get("system")
        given = [META_PREFIX + key for key, value in meta.items() if value]
        if system:
            given.append("system")
        statements = []
        for reading in result.readings:
            trace = reading.trace
            trace.meta, trace.system = {**trace.meta, **meta}, system or trace.system
            statements.append(statement_of(reading, given, result.format))
            if not options.labels:
                reading.annotations = []
        return statements

    def warnings(self, paths: list[str]) -> list[str]:
        """About the files from which traces were read."""
        pattern = self._pattern
        unmatched = [path for path in dict.fromkeys(paths) if pattern.match(path) is None] if pattern else []
        if not unmatched:
            return []
        files = f"{count(len(unmatched), 'file')}, such as {unmatched[0]}"
        return [f"The path pattern does not match {files}. They were imported without its metadata."]
