"""The list of traces as one person sees it, and what it can be filtered by."""

from dataclasses import dataclass

import pandas as pd

from masft_core.model import MACHINE_SOURCES
from masft_core.project import policy
from masft_core.project.operations import Context, operation
from masft_core.project.selection import EVERYTHING, Selection, select_traces
from masft_core.store import frames, traces
from masft_core.store.traces import META_PREFIX

MAX_META_VALUES = 1_000
NOT_STARTED = "not_started"


@dataclass(frozen=True)
class Choices:
    systems: list[str]
    meta: dict[str, list[str]]
    """Each metadata key's values, the commonest if there are very many."""
    rounds: list[str]
    annotators: list[tuple[str, str]]
    """Source and name of everyone whose reviews may be seen."""
    hidden_traces: int


@dataclass(frozen=True)
class Progress:
    traces: int
    systems: int
    finished: int
    in_progress: int
    owed: int
    """Traces that the actor has still to finish in open rounds."""


def _own_statuses(view: policy.Sight, table: pd.DataFrame) -> pd.Series:
    return table["trace_key"].map(lambda key: view.statuses.get(key, NOT_STARTED)).astype("str")


@operation()
def progress(ctx: Context) -> Progress:
    view, table = policy.sight(ctx), traces.frame(ctx.store)
    counts = _own_statuses(view, table).value_counts()
    owed = int(table["trace_key"].isin(view.pending).sum())
    return Progress(
        len(table), table["system"].nunique(), counts.get("finished", 0), counts.get("in_progress", 0), owed
    )


@operation()
def filter_choices(ctx: Context) -> Choices:
    def of_traces() -> tuple[list[str], dict[str, list[str]]]:
        table = traces.frame(ctx.store)
        return sorted(table["system"].unique()), {
            column.removeprefix(META_PREFIX): sorted(table[column].value_counts().index[:MAX_META_VALUES])
            for column in table.columns
            if column.startswith(META_PREFIX)
        }

    systems, meta = ctx.store.labels.cached("trace choices", ["traces"], of_traces)
    view, everyone = policy.sight(ctx), frames.reviewers(ctx.store)
    reviewers = policy.visible_rows(view, everyone)
    names = reviewers[["source", "annotator"]].drop_duplicates()
    # Somebody who works alone is not told that nobody's labels are hidden.
    alone = ((everyone["annotator"] == ctx.actor.name) & (everyone["source"] == "human")).all()
    return Choices(
        systems=systems,
        meta=meta,
        rounds=sorted(reviewers["round"].unique()),
        annotators=sorted(zip(names["source"], names["annotator"], strict=True)),
        hidden_traces=0 if alone else view.count_hidden(traces.ids_by_key(ctx.store)),
    )


@operation()
def list_traces(
    ctx: Context, selection: Selection = EVERYTHING, mode_ids: tuple[str, ...] = (), others: bool = False
) -> pd.DataFrame:
    """The `traces` table with `status` (the actor's), `modes` and `suspicion` (0 to 1, from machine labels).

    `modes` lists the codes that the actor tagged; with `others`, those of every person whom they may see.
    With `mode_ids`, only traces that list one of those modes are kept.
    """
    view, codebook = policy.sight(ctx), ctx.codebook
    table = select_traces(traces.frame(ctx.store), selection)
    table["status"] = _own_statuses(view, table)

    tagged = policy.visible_rows(view, frames.overview(ctx.store))
    is_machine = tagged["source"].isin(MACHINE_SOURCES)
    by_people = tagged[~is_machine]
    if others:
        policy.record_overview(ctx, view, by_people[by_people["trace_key"].isin(table["trace_key"])])
    else:
        by_people = by_people[(by_people["annotator"] == ctx.actor.name) & (by_people["source"] == "human")]
    entries = sorted({codebook.current(mode.id) for mode in codebook.entries}, key=lambda mode: mode.code)
    bit = {mode.id: 1 << entries.index(codebook.current(mode.id)) for mode in codebook.entries}
    masks: dict[int, int] = {}
    for key, mode_id in zip(by_people["trace_key"].tolist(), by_people["mode_id"].tolist(), strict=True):
        masks[key] = masks.get(key, 0) | bit[mode_id]
    titles = {mask: "  ".join(m.code for m in entries if mask & bit[m.id]) for mask in {0, *masks.values()}}
    trace_masks = [masks.get(key, 0) for key in table["trace_key"].tolist()]
    table["modes"] = pd.array([titles[mask] for mask in trace_masks], dtype="str")

    # The chance that at least one suggested mode is right, were they independent.
    best = tagged[is_machine].fillna({"score": 0.5}).groupby(["trace_key", "mode_id"])["score"].max()
    table["suspicion"] = table["trace_key"].map(1 - (1 - best).groupby("trace_key").prod())
    if wanted := sum({bit[mode_id] for mode_id in mode_ids}):
        table = table.loc[[bool(mask & wanted) for mask in trace_masks]]
    return table.drop(columns="trace_key").reset_index(drop=True)
