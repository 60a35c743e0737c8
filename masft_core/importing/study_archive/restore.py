"""Giving a project the codebook, rounds and notes of a packed study. What it has already stays."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from pydantic import TypeAdapter

from masft_core.access import policy
from masft_core.codebook import parse_codebook
from masft_core.errors import MasftError
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import codebooks, copying, history, notebook, rereads, rounds
from masft_core.store.labels.settings import Setting

ELSEWHERE = (
    "Nothing was imported. Import it into a new project, or unzip it and merge only its reviews, labels and "
    "attributions with `masft import-labels`."
)


@operation(lead=True)
def adopt_codebook(ctx: Context, tables: Mapping[str, pa.Table], dry_run: bool) -> None:
    """Refuses a study whose codebook or rounds would contradict the project's."""
    theirs = [row["body"] for row in tables["codebooks"].sort_by("version").to_pylist()]
    newest = [parse_codebook(body, "Its codebook") for body in theirs][-1]
    with ctx.store.labels.transaction() as tx:
        ours, known = copying.read(tx, "codebooks")["body"].to_pylist(), rounds.read(tx)
        is_unused = len(ours) == 1 and not rounds.has_reviews(tx)
        if not is_unused and any(mine != other for mine, other in zip(ours, theirs, strict=False)):
            raise MasftError(f"Its codebook ({newest.title}) has another history than this project's. {ELSEWHERE}")
        for row in tables["rounds"].to_pylist():
            TypeAdapter(dict[str, Any]).validate_json(row["design"])
            if row["name"] in known and known[row["name"]]["created_at"] != row["created_at"]:
                raise MasftError(f"This project has another round called “{row['name']}”. {ELSEWHERE}")
        if not dry_run:
            if is_unused:
                copying.clear_codebooks(tx)
            for name in ("codebooks", "open_codes"):
                copying.add(tx, name, tables[name])
            codebooks.latest(tx)
            history.record(tx, ctx.actor.name, "adopt_codebook", {"version": newest.version})


@operation(lead=True)
def adopt_study(ctx: Context, tables: Mapping[str, pa.Table], allows_suggestions: bool) -> None:
    """Once its traces are here."""
    versions, notes = rereads.current_turns_versions(ctx.store), defaultdict[str, dict[str, Any]](dict)
    for row in tables["saved_searches"].to_pylist():
        query = TypeAdapter(notebook.SavedSearch).validate_json(row["query"])
        notes[notebook.searches(row["annotator"]).key][row["title"]] = query
    for row in tables["rejected_hits"].to_pylist():
        hit = notebook.hit_key(row["trace_id"], versions.get(row["trace_id"], ""), row["turn"])
        notes[notebook.rejections(row["annotator"], row["mode_id"]).key][hit] = {
            "text": row["text"],
            "origin": row["origin"],
        }
    for row in tables["findings"].to_pylist():
        notes[notebook.FINDINGS.key][row["mode_id"]] = {name: row[name] for name in notebook.Written.__annotations__}
    with ctx.store.labels.transaction() as tx:
        if not rounds.read(tx) and not rounds.has_reviews(tx):
            policy.SUGGESTIONS_SETTING.put(tx, allows_suggestions)
        for name in copying.COPIED:
            copying.add(tx, name, tables[name])
        for key, entries in notes.items():
            setting = Setting(key, dict[str, Any]())
            setting.put(tx, entries | setting.get(ctx.store))
        history.record(tx, ctx.actor.name, "import_study", {})
