"""The names of source files as others may see them."""

import re

import pyarrow as pa

_LOGIN, _QUERY = re.compile(r"(?<=://)[^/?]*@"), re.compile(r"[?#].*", re.DOTALL)
_LOCAL = re.compile(r"^([/\\~]|[A-Za-z]:[/\\]|\.\.[/\\])|(file|local)://")


def public_name(source: str) -> str:
    """An address without its password and signature. Of a path that tells of its machine, the file's name."""
    if _LOCAL.search(source):
        return re.split(r"[/\\]", source)[-1]
    return _QUERY.sub("", _LOGIN.sub("", source)) if "://" in source else source


def with_public_names(traces: pa.Table) -> pa.Table:
    field = traces.schema.field("source_file")
    names = [source and public_name(source) for source in traces["source_file"].to_pylist()]
    return traces.set_column(traces.column_names.index(field.name), field, pa.array(names, field.type))
