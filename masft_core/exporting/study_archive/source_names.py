"""The names of source files as others may see them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import takewhile

import pyarrow as pa

_LOGIN, _QUERY = re.compile(r"(?<=://)[^/?]*@"), re.compile(r"[?#].*", re.DOTALL)
_LOCAL = re.compile(r"^([/\\~]|[A-Za-z]:[/\\]|\.\.[/\\])|(file|local)://")
_TOP_FOLDERS = re.compile(r".*?[/\\](?:home|Users)[/\\][^/\\]+[/\\]|(?:[A-Za-z]:)?[/\\](?:[^/\\]+[/\\]){2}")
"""Up to a user's own folder, or else two levels. These are never shown."""


def public_name(source: str) -> str:
    """An address without its password and signature. Of a path that tells of its machine, the file's name."""
    if _LOCAL.search(source):
        return re.split(r"[/\\]", source)[-1]
    return _QUERY.sub("", _LOGIN.sub("", source)) if "://" in source else source


def public_names(sources: Iterable[str]) -> dict[str, str]:
    """Local files that lie together keep the folders that tell them apart, which often name a configuration."""
    names = {source: public_name(source) for source in sources}
    together: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for source in names:
        if "://" not in source and _LOCAL.match(source) and (top := _TOP_FOLDERS.match(source)):
            together[top[0]][source] = re.split(r"[/\\]", source[top.end() :])
    for paths in together.values():
        levels = zip(*(parts[:-1] for parts in paths.values()), strict=False)
        shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
        names |= {source: "/".join(parts[shared:]) for source, parts in paths.items()}
    return names


def public_trace_name(name: str, source: str) -> str:
    """A trace that is named after its file has the query of that file's address in its name."""
    stem, mark, number = name.partition(" #")
    public = public_name(source)
    is_from_query = "://" in source and "=" in stem and stem in source and stem not in public
    return public.rpartition("/")[2] + mark + number if is_from_query else name


def with_public_names(part: pa.Table, sources: Mapping[str, str], public: Mapping[str, str]) -> pa.Table:
    """For a table with the traces' names. `sources` has their files by trace id, and `public` what each is called."""
    files = [sources.get(trace_id, "") for trace_id in part["trace_id"].to_pylist()]
    columns = {
        "name": list(map(public_trace_name, part["name"].to_pylist(), files)),
        "source_file": [public.get(file, "") for file in files],
    }
    for column in columns.keys() & part.column_names:
        field = part.schema.field(column)
        part = part.set_column(part.column_names.index(column), field, pa.array(columns[column], field.type))
    return part
