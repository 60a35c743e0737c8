"""Our own exported tables that hold no reviews, though some of them look like a list of labels or causes."""

from collections.abc import Iterable
from dataclasses import fields

from masft_core.errors import MasftError
from masft_core.exporting.study_archive import layout
from masft_core.formats.files.sheets import column_key
from masft_core.importing.labels.reading.trace_finder import is_index
from masft_core.search.exact import Hit
from masft_core.store.labels.copying import COPIED
from masft_core.tables import LABEL_TABLES, TABLES

_RESTORED = (*LABEL_TABLES, "traces")
_OF_A_DATASET = {"traceid", "messages", "labels", "cause", "split"}
_WITH_TRACES = "It comes with the traces: bring in their files, or a study's zip, with `masft import`."
_WITH_STUDY = "It comes with a whole study: export one with `masft export study`, and give the zip to `masft import`."
_ADVICE = {
    "turns": "It holds traces, not labels. Bring traces in with `masft import`.",
    **dict.fromkeys(("calls", "expected", "reference", "parts", "usage"), _WITH_TRACES),
    "verdicts": (
        "It sums up all annotators, and names none. Import the reviews and labels tables, or the matrix, instead. "
        "If it is a list of your own, call its last column “present”."
    ),
}


def refuse_own_table(header: Iterable[str]) -> None:
    """Raises, saying what to import instead. With a column of somebody's own, such a table is their sheet."""
    columns: dict[str, Iterable[str]] = {name: table.columns for name, table in COPIED.items()}
    columns |= {name: schema.names for name, schema in (layout.OF_CONTENT | layout.OF_NOTEBOOK).items()}
    columns |= {name: table.columns for name, table in TABLES.items() if name not in _RESTORED}
    columns[layout.BEFORE_MERGES] = layout.BEFORE_MERGES_SCHEMA.names
    earlier = [("turns", TABLES["turns"].listed)]  # as it was exported before it stated calls
    keys = {column_key(name) for name in header if not is_index(name)}
    if keys >= _OF_A_DATASET:
        raise MasftError(
            "It is an exported dataset, which has only the labels that count. Import the reviews, labels and "
            "attributions tables instead."
        )
    if keys == {column_key(field.name) for field in fields(Hit)}:
        raise MasftError(
            "It holds the hits of a search, and names no mode. To tag those passages, add a column “mode”, or tag "
            "them on the Traces page."
        )
    for table, names in (*columns.items(), *earlier):
        if keys == {column_key(name) for name in names if not is_index(name)}:
            raise MasftError(f"It is an export of the {table} table. {_ADVICE.get(table, _WITH_STUDY)}")
