"""Runs as chat messages with their labels and cause, for training and testing a model."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from masft_core.access.selection import Selection
from masft_core.access.traces import get_parsed_traces, trace_chunks
from masft_core.dataframes import records_of
from masft_core.masking.masker import Masker
from masft_core.model import Span, Trace, Turn
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.reports.scoreboard.statistics import human_causes
from masft_core.runtime.operations import Context, Session, operation

_SPAN = ("start_turn", "start_offset", "end_turn", "end_offset")


@dataclass(frozen=True)
class DatasetOptions:
    seed: int = 1
    test_share: float = 0.2
    cut_at_cause: bool = False


@dataclass
class RunLabels:
    labels: list[dict[str, Any]]
    absent: list[str]
    """The modes that the reviews found not to be there. Any mode that is in neither list is unknown."""
    cause: dict[str, Any] | None = None


@operation()
def counted_labels(ctx: Context, selection: Selection) -> dict[str, RunLabels]:
    """By trace id, for the traces with a verdict or a cause."""
    found = load_labelset(ctx, selection)
    verdicts = found.verdicts.dropna(how="all")
    runs = {
        str(trace_id): RunLabels([], verdicts.columns[row == 0].tolist())
        for trace_id, row in zip(verdicts.index, verdicts.to_numpy(float), strict=True)
    }
    present = {(trace_id, mode) for mode in verdicts for trace_id in verdicts.index[verdicts[mode] == 1]}
    for label in records_of(found.labels[found.labels["review_id"].isin(found.counted)]):
        if (label["trace_id"], label["mode"]) in present:
            fields = ("mode", "mode_name", "annotator", "source", *_SPAN, "note")
            runs[label["trace_id"]].labels.append({name: label[name] for name in fields})
    # The selection has chosen whose reviews count, and they are weighed as people's are.
    if selection.source or selection.annotator:
        for table in (found.reviews, found.attributions):
            table.loc[table["source"] != "adjudicated", "source"] = "human"
    primary = records_of(found.attributions[found.attributions["rank"] == 1])
    reasons = {(each["trace_id"], each["turn"]): each["reason"] for each in primary if each["status"] == "finished"}
    for cause in records_of(human_causes(found).rename_axis("trace_id").reset_index()):
        turn = None if cause["turn"] is None else int(cause["turn"])
        reason = reasons.get((cause["trace_id"], turn)) or ""
        runs.setdefault(cause["trace_id"], RunLabels([], [])).cause = {
            "agent": cause["agent"],
            "turn": turn,
            "reason": reason,
        }
    return runs


def dataset_rows(
    session: Session, selection: Selection, options: DatasetOptions, masker: Masker
) -> Iterator[dict[str, Any]]:
    runs = session.call(counted_labels, selection)
    # A loader takes the types of the fields from the first rows, so those that show them come first.
    examples = [
        next((trace_id for trace_id, run in runs.items() if shows(run)), "")
        for shows in (
            lambda run: run.cause and None not in run.cause.values(),
            lambda run: any(label["start_turn"] is not None for label in run.labels),
            lambda run: run.labels,
            lambda run: run.cause,
            lambda run: run.absent,
        )
    ]
    first = list(dict.fromkeys(filter(None, examples)))
    rest = ([each for each in chunk if each not in first] for chunk in session.call(trace_chunks, selection))
    for chunk in (first, *rest):
        for parsed in session.call(get_parsed_traces, chunk):
            trace = parsed.trace
            row = _row(masker.trace(trace), runs.get(trace.trace_id, RunLabels([], [])), options.cut_at_cause, masker)
            yield row | {"split": _split(trace, options)}


def _split(trace: Trace, options: DatasetOptions) -> str:
    """All runs of a task are on one side, and stay there as the project grows."""
    task = trace.meta.get("task_id") or trace.task.strip() or trace.trace_id
    digest = hashlib.sha256(f"{options.seed} {task}".encode()).digest()
    return "test" if int.from_bytes(digest[:8]) < options.test_share * 2**64 else "train"


def _row(masked: Trace, run: RunLabels, cut_at_cause: bool, masker: Masker) -> dict[str, Any]:
    texts, cause = [turn.text for turn in masked.turns], run.cause
    last = cause["turn"] if cut_at_cause and cause and cause["turn"] is not None else len(texts) - 1
    labels = []
    for label in run.labels:
        span = None if label["start_turn"] is None else Span(*(int(label[name]) for name in _SPAN))
        if span is None or span.end_turn <= last:
            shown = {"quote": span.quote(texts) if span else "", "note": masker.text(label["note"] or "")}
            labels.append(label | shown | (asdict(span) if span else {}))
    if cause:
        cause = cause | {
            "agent": cause["agent"] and masker.apply(cause["agent"]),
            "reason": masker.text(cause["reason"]),
        }
    return {
        "trace_id": masked.trace_id,
        "task": masked.task,
        "outcome": masked.outcome,
        "messages": [
            {"role": _role(turn), "name": turn.speaker, "content": turn.text} for turn in masked.turns[: last + 1]
        ],
        "labels": labels,
        "absent": run.absent,
        "cause": cause,
    }


def _role(turn: Turn) -> str:
    if turn.kind in ("system", "log"):
        return "system"
    if turn.kind == "tool_result":
        return "tool"
    return "user" if turn.speaker.lower() in ("user", "human") else "assistant"
