"""LangSmith runs: an export, flat or with `child_runs`, or a log of what a client sent."""

from collections import defaultdict
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages.tokens import counted
from masft_core.formats.messages.values import (
    dig,
    epoch_time,
    first,
    is_blank,
    mapping,
    parsed,
    readable,
    records,
    word,
)
from masft_core.formats.readers.runs import head, named_apart, traced_run
from masft_core.formats.readers.tracing.span_attributes import KINDS, name_by_graph
from masft_core.formats.readers.tracing.steps import Step
from masft_core.formats.readers.tracing.transcript import read_steps

_HOLDERS = ("runs", "child_runs", "post", "patch")


def _detect(document: Document) -> bool:
    found = [run for record in head(document) for run in (record, *records(first(record, *_HOLDERS))[:1])]
    return any(
        "run_type" in run and first(run, "id", "run_id") and not run.keys().isdisjoint(("inputs", "start_time"))
        for run in found
    )


def _merged(data: Any) -> dict[str, dict[str, Any]]:
    """Each run by its id, with its `post` and `patch` joined and its children set beside it."""
    runs: dict[str, dict[str, Any]] = {}
    stack = [(record, "") for record in reversed(records(data))]
    while stack:
        record, parent = stack.pop()
        is_run = not record.keys().isdisjoint(("run_type", "inputs", "outputs", "end_time", "error"))
        run_id = (word(first(record, "id", "run_id")) or f"run {len(runs)}") if is_run else ""
        if run_id:
            run = runs.setdefault(run_id, {"parent_run_id": parent})
            run.update({key: value for key, value in record.items() if key not in _HOLDERS and not is_blank(value)})
        stack += [(child, run_id) for key in reversed(_HOLDERS) for child in reversed(records(record.get(key)))]
    return runs


def _trace_ids(runs: dict[str, dict[str, Any]]) -> dict[str, str]:
    """Older exports give no trace id, so a run takes that of its outermost ancestor."""
    found: dict[str, str] = {}
    for run_id in runs:
        path: dict[str, None] = {}
        while run_id not in found and run_id not in path:
            path[run_id] = None
            run = runs.get(run_id, {})
            parent = word(run.get("parent_run_id"))
            if word(run.get("trace_id")) or not parent:
                found[run_id] = word(run.get("trace_id")) or run_id
            else:
                run_id = parent
        found.update(dict.fromkeys(path, found.get(run_id, run_id)))
    return found


def _metadata(run: dict[str, Any]) -> dict[str, Any]:
    return mapping(dig(parsed(run.get("extra")), "metadata") or first(run, "metadata", "custom_metadata"))


def _step(run_id: str, run: dict[str, Any]) -> Step:
    step = Step(
        run_id,
        word(run.get("parent_run_id")),
        word(run.get("name")),
        KINDS.get(word(run.get("run_type")).lower(), "other"),
        epoch_time(run.get("start_time"), "ms"),  # as the JavaScript client sends it
        epoch_time(run.get("end_time"), "ms"),
        run.get("inputs"),
        run.get("outputs"),
        readable(run.get("error")),
        model=word(_metadata(run).get("ls_model_name")),
        tokens=counted({key: run.get(key) for key in ("prompt_tokens", "completion_tokens")}),
    )
    name_by_graph(step, _metadata(run))
    return step


def _run(document: Document, trace_id: str, runs: dict[str, dict[str, Any]]) -> Run:
    order = sorted(runs, key=lambda run_id: word(runs[run_id].get("dotted_order")))
    root = runs.get(trace_id) or runs[order[0]]
    meta = {
        "trace": trace_id,
        "task_id": root.get("reference_example_id"),
        "session": first(_metadata(root), "thread_id", "session_id"),
    }
    payload = [[run_id, runs[run_id].get("inputs"), runs[run_id].get("outputs")] for run_id in sorted(runs)]
    transcript = read_steps([_step(run_id, runs[run_id]) for run_id in order])
    return traced_run(document, transcript, payload, "LangSmith", "", meta)


def _read(document: Document) -> list[Run]:
    runs = _merged(document.data)
    trace_ids = _trace_ids(runs)
    traces: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for run_id, run in runs.items():
        traces[trace_ids[run_id]][run_id] = run
    return named_apart(document, (_run(document, trace_id, members) for trace_id, members in traces.items()))


FORMAT = Format(
    "langsmith",
    "LangSmith",
    "Exported runs as JSON or JSONL, flat or with `child_runs`, or a log of `post` and `patch` operations.",
    _detect,
    _read,
)
