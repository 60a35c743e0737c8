"""Writing a whole study as a zip of Parquet tables."""

import zipfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import astuple
from itertools import count
from typing import IO, Any

import orjson
import pyarrow as pa

from masft_core import __version__
from masft_core.access import policy
from masft_core.access.selection import EVERYTHING, select_traces
from masft_core.access.traces import trace_chunks
from masft_core.errors import MasftError
from masft_core.exporting.masked_tables import waiting_tables
from masft_core.exporting.study_archive import layout
from masft_core.exporting.study_archive.data_card import data_card, masked_card, require_all
from masft_core.exporting.study_archive.detect import KIND, MANIFEST
from masft_core.exporting.study_archive.source_names import public_names, with_public_names
from masft_core.exporting.table_files import write_table
from masft_core.exporting.tables import export_table
from masft_core.masking.masker import Masker
from masft_core.masking.options import SECRETS, Masking
from masft_core.runtime.operations import Context, Session, operation
from masft_core.store.content import structures, turns
from masft_core.store.labels import copying, history, notebook, rereads, reviews, traces
from masft_core.tables import TABLES

_LAST = ("reviews", "labels", "attributions", "matrix", "verdicts", "assignments")
"""These must be of one moment. They are made close together, and again if somebody saved meanwhile."""
_TRIES = 3


def write_study(
    session: Session,
    out: IO[bytes],
    progress: Callable[[float, str], None] | None = None,
    masking: Masking = SECRETS,
) -> Masker:
    """Returns the masker, which can say what it did. `out` must be able to seek."""
    for _ in range(_TRIES):
        out.seek(0)
        out.truncate()
        if _written_whole(session, out, progress or (lambda *_: None), masker := Masker(masking)):
            return masker
    raise MasftError("The study kept changing while it was packed. Try again when nobody is saving.")


def _written_whole(session: Session, out: IO[bytes], progress: Callable[[float, str], None], masker: Masker) -> bool:
    with zipfile.ZipFile(out, "w") as archive, ExitStack() as stack:
        waiting = stack.enter_context(waiting_tables(masker)) if masker.masking.is_on else None
        steps, done = (len(TABLES) + len(layout.SUMMARIES)) * (2 if waiting else 1), count()

        def write(name: str, parts: Iterable[pa.Table]) -> None:
            progress(next(done) / steps, name)
            with archive.open(layout.file_of(name), "w", force_zip64=True) as file:
                write_table(parts, "parquet", file)

        def add(name: str, parts: Iterable[pa.Table]) -> None:
            if waiting:
                progress(next(done) / steps, name)
                waiting.add(name, parts)
            else:
                write(name, parts)

        data_card(session)  # refuses early, and makes its reveals
        chunks = session.call(trace_chunks)
        listed = next(export_table(session, "traces").parts)
        sources = dict(zip(listed["trace_id"].to_pylist(), listed["source_file"].to_pylist(), strict=True))
        public = public_names(sources.values())

        def public_parts(name: str) -> Iterable[pa.Table]:
            parts = [listed] if name == "traces" else export_table(session, name).parts
            has_names = name in ("traces", "matrix")
            return (with_public_names(part, sources, public) for part in parts) if has_names else parts

        for name in (name for name in TABLES if name not in _LAST):
            add(name, public_parts(name))
        for name in layout.OF_CONTENT:
            add(name, (session.call(content_part, name, chunk) for chunk in chunks or [[]]))
        events, manifest, tables = session.call(study_tables)
        for name, table in tables.items():
            add(name, [table])
        add(layout.BEFORE_MERGES, (session.call(before_merges, chunk) for chunk in chunks or [[]]))
        for name in _LAST:
            add(name, public_parts(name))
        card = data_card(session)
        if session.call(count_events) != events or session.call(trace_chunks) != chunks:
            return False
        for name, parts in waiting.masked() if waiting else ():
            write(name, parts)
        archive.writestr(layout.CARD, masked_card(card, masker))
        archive.writestr(MANIFEST, orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
    return True


def _table(schema: pa.Schema, rows: Iterable[Sequence[Any]]) -> pa.Table:
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


@operation(lead=True)
def count_events(ctx: Context) -> int:
    return history.length(ctx.store.labels)


@operation(lead=True)
def content_part(ctx: Context, name: str, trace_ids: Sequence[str]) -> pa.Table:
    require_all(ctx)
    keys = traces.find_keys(ctx.store, trace_ids)
    found: dict[int, Iterable[tuple[Any, ...]]]
    if name == "reference":
        found = {key: texts.items() for key, texts in turns.read_references(ctx.store, list(keys.values())).items()}
    else:
        built = structures.read(ctx.store.content, list(keys.values()))
        found = {key: map(astuple, getattr(structure, name)) for key, structure in built.items()}
    return _table(layout.OF_CONTENT[name], ((each, *row) for each, key in keys.items() for row in found[key]))


@operation(lead=True)
def before_merges(ctx: Context, trace_ids: Sequence[str]) -> pa.Table:
    """The other tables name each mode as it is today. Restoring a merged mode needs the ids that are stored."""
    require_all(ctx)
    rows = []
    if any(mode.merged_into for mode in ctx.codebook.entries):
        keys = traces.find_keys(ctx.store, trace_ids)
        for review_id, review in reviews.read(ctx.store.labels, {key: each for each, key in keys.items()}).items():
            labels = {label.label_id: label.mode_id for label in review.labels}
            rows.append((review_id, review.modes_covered, review.unsure, list(labels), list(labels.values())))
    return _table(layout.BEFORE_MERGES_SCHEMA, rows)


@operation(lead=True)
def study_tables(ctx: Context) -> tuple[int, dict[str, object], dict[str, pa.Table]]:
    """The length of the history, the manifest, and the tables that hold neither transcripts nor labels."""
    require_all(ctx)
    with ctx.store.labels.snapshot() as db:
        events, tables = history.length(db), {name: copying.read(db, name) for name in copying.COPIED}
        searches, rejected = list(notebook.all_searches(db)), list(notebook.all_rejections(db))
    versions = rereads.current_turns_versions(ctx.store)
    present = set(select_traces(ctx, EVERYTHING)["trace_id"].tolist()) if rejected else set()
    rows: dict[str, Iterable[Sequence[Any]]] = {
        "saved_searches": [(name, title, orjson.dumps(query).decode()) for name, title, query in searches],
        "rejected_hits": [
            (name, mode_id, trace_id, int(turn), one["text"], one["origin"])
            for name, mode_id, hit, one in rejected
            for trace_id, turns_version, turn in [hit.rsplit(" ", 2)]
            if trace_id in present and turns_version == versions.get(trace_id, "")
        ],
        "findings": [(key, w["title"], w["fix"], w["pinned"]) for key, w in notebook.FINDINGS.get(ctx.store).items()],
    }
    tables |= {name: _table(schema, rows[name]) for name, schema in layout.OF_NOTEBOOK.items()}
    manifest = {"kind": KIND, "version": layout.VERSION, "written_by": f"MASFT Workbench {__version__}"}
    return events, manifest | {"suggestions_outside_rounds": bool(policy.SUGGESTIONS_SETTING.get(ctx.store))}, tables
