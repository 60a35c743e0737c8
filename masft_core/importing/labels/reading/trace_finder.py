"""Which trace a row means, and which column says so."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from masft_core.errors import MasftError
from masft_core.formats.files.sheets import Row, column_key
from masft_core.formats.identity import TRACE_ID
from masft_core.importing.labels.reading import cells
from masft_core.importing.labels.values import Remarks, quoted, some
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import rereads, traces

MATCHES_SEVERAL = (
    "{n} {row matches|rows match} several traces (use the trace id, or add a system column) and {was|were} left out"
)
KEY_NAMES = (
    "traceid", "trace", "tracename", "instanceid", "name", "filename", "file", "sourcefile", "id", "taskid",
    "runid", "questionid", "instance", "run", "key", "path", "link", "url",
)  # fmt: skip
_INDEX_NAME = re.compile(r"|index|idx|no|nr|num|number|row|line|n|unnamed\d+|column\d+")
_ENDING = re.compile(r"(?:_human)?(?:\.(?:jsonl?|txt|log|csv|ya?ml|md|eval|traj))?(?:\.gz)?$")

Listed = tuple[str, str, str, str, str]
"""A trace's id, name, system, source file and task id."""


@operation(lead=True)
def list_trace_names(ctx: Context) -> list[Listed]:
    return traces.listed(ctx.store.labels)


@operation(lead=True)
def list_redirects(ctx: Context) -> dict[str, str]:
    return rereads.redirects(ctx.store)


def is_index(name: str) -> bool:
    """Whether a header is one that row numbers go under."""
    return _INDEX_NAME.fullmatch(column_key(name)) is not None


def _path(text: str) -> str:
    text = cells.tidy(text).casefold().replace("\\", "/").removeprefix("'")
    if "://" in text:
        text = unquote(re.split(r"[?#]", text)[0])
    return _ENDING.sub("", re.sub(r"^(\d+)\.0$", r"\1", text), count=1)


def _last(path: str) -> str:
    return path.rpartition("/")[2]


def _narrowed(found: list[Listed], path: str, system: str) -> list[Listed]:
    """Of several traces with one name, those of the row's system and folder, if there are any."""
    if len(found) > 1 and system:
        found = [trace for trace in found if trace[2].casefold() == cells.tidy(system).casefold()] or found
    if len(found) > 1 and "/" in path:
        folder = "/" + "/".join(path.split("/")[-2:])
        found = [trace for trace in found if f"/{_path(trace[3])}".endswith(folder)] or found
    return found


class TraceFinder:
    def __init__(self, listed: Sequence[Listed], redirects: Mapping[str, str]) -> None:
        self.names = {trace_id: name for trace_id, name, *_ in listed}
        # A former id is passed on as it is, since it tells which turns a row counts.
        self.names |= {former: self.names[trace_id] for former, trace_id in redirects.items() if trace_id in self.names}
        self._listed = listed
        self._indexes: list[dict[str, list[Listed]]] = []

    def candidates(self, key: str, system: str = "") -> list[str]:
        """The traces with this id. If it is no id: this name, task or file, give or take case, folder and extension."""
        if (text := key if key in self.names else cells.tidy(key)) in self.names:
            return [text]
        exact, loose, files, tasks = self._by_name()
        path = _path(text)
        if not path or path in self.names or TRACE_ID.fullmatch(path):
            return [path] if path in self.names else []
        found = exact.get(text) or loose.get(path) or tasks.get(text) or loose.get(_last(path))
        return [trace[0] for trace in _narrowed(found or files.get(_last(path), []), path, system)]

    def _by_name(self) -> list[dict[str, list[Listed]]]:
        if not self._indexes:
            self._indexes = [defaultdict(list) for _ in range(4)]
            for trace in self._listed:
                keys = cells.tidy(trace[1]), _path(trace[1]), _last(_path(trace[3])), trace[4]
                for index, key in zip(self._indexes, keys, strict=True):
                    index[key].append(trace)
        return self._indexes

    def key_column(self, header: list[str], sample: Sequence[Row], wanted: str | None, taken: set[int]) -> int:
        """The column asked for, else `trace_id`, else the one that names the most traces. `taken` hold other things."""
        keys = list(map(column_key, header))
        if wanted is not None:
            if wanted not in header and column_key(wanted) not in keys:
                raise MasftError(
                    f"It has no column {quoted(wanted)}. Its columns are {some(list(map(quoted, header)))}."
                )
            return header.index(wanted) if wanted in header else keys.index(column_key(wanted))
        if "traceid" in keys:
            at = keys.index("traceid")
            has_ids = any(TRACE_ID.fullmatch(_path(row.cells[at])) for row in sample if at < len(row.cells))
            if has_ids or keys[0] in ("labelid", "reviewid") or self._merit(header, sample, at)[1]:
                return at
        merits = {index: self._merit(header, sample, index) for index in range(len(header)) if index not in taken}
        best = max(merits, key=merits.__getitem__, default=None)
        if best is None or not (merits[best][1] or keys[best] in KEY_NAMES):
            raise MasftError(
                "No column holds the id or the name of a trace in this project. "
                "Import the traces first, or name the key column (--key)."
            )
        return best

    def _merit(self, header: list[str], sample: Sequence[Row], index: int) -> tuple[int, int, int]:
        """How many of a column's values name one trace, how many name any, and how usual its header is for a key."""
        key = column_key(header[index])
        values = {row.cells[index] for row in sample if index < len(row.cells) and len(row.cells[index]) < 1000}
        # Row numbers, turns and counts would match traces that are named by number.
        if key not in KEY_NAMES and (index > 0 or is_index(header[index])):
            values = {value for value in values if not re.fullmatch(r"[\d.\s]{1,6}", value)}
        found = [ids for value in values if (ids := self.candidates(value))]
        preference = KEY_NAMES.index(key) if key in KEY_NAMES else len(KEY_NAMES)
        return sum(len(ids) == 1 for ids in found), len(found), -preference

    def locate(self, line: int, key: str, remarks: Remarks, name: str = "", system: str = "") -> str | None:
        """The one trace that a row means, by `name` only if it has no key. Otherwise the row is noted as left out."""
        found = self.candidates(key if key.strip() else name, system)
        if len(found) == 1:
            return found[0]
        kind = MATCHES_SEVERAL if found else "{n} {row matches|rows match} no trace and {was|were} left out"
        if TRACE_ID.fullmatch(_path(key)):
            kind += ". The id is not here, and a trace of the same name would be another run"
        remarks.leave_out(kind, f"line {line} {quoted(key or name)}".removesuffix(" “”"))
        return None
