"""Traces as earlier readers might have stored them."""

import csv
import io
import json

from masft_core.formats.files.containers import entries_in_memory
from masft_core.formats.pipeline import ReadOptions, read_entries
from masft_core.importing.traces.store_traces import store_traces
from masft_core.importing.traces.to_store import traces_to_store
from masft_core.model import Structure
from tests.safety.projects import rows


def chat_log(texts):
    return json.dumps([{"role": "assistant", "name": "AB"[at % 2], "content": text} for at, text in enumerate(texts)])


def store_earlier(session, name, content, as_earlier=list, options=None):
    """Import a file alone, with its turns as `as_earlier` makes them of today's."""
    [result] = read_entries(entries_in_memory([(name, content.encode())]), options or ReadOptions())
    trace = result.readings[0].trace
    trace.turns, trace.structure = as_earlier(trace.turns), Structure()
    store_traces(session, traces_to_store(result))
    with session.workspace.store.content.transaction() as tx:
        tx.update("contents", {"readers": 1}, "trace_id = ?", [trace.trace_id])
    return trace.trace_id


def cut_earlier(session, name, texts, kept):
    """A chat of which only these turns were read."""
    return store_earlier(session, f"{name}.json", chat_log(texts), lambda turns: [turns[at] for at in kept])


def as_first_release_exported(session):
    """It gave neither the number of turns, nor a cause's text, nor the times of fields."""
    files = []
    for table in ("reviews", "labels", "attributions"):
        lacking = {"trace_turns", "turns_fingerprint", "changed_at", *(["quote"] if table == "attributions" else [])}
        records, text = rows(session, table), io.StringIO()
        writer = csv.DictWriter(text, [name for name in records[0] if name not in lacking], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(records)
        files.append((f"{table}.csv", text.getvalue().encode))
    return files
