"""Going through the hits of a search, and accepting or rejecting each as a case of one mode.

An accepted hit is a label in the person's unfinished review outside any round. It therefore enters no verdict and no
sample's estimate. A trace that they have finished, skipped or been dealt in a round is tagged in that review alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, cast

import pandas as pd

from masft_core.access import policy
from masft_core.access.selection import Selection, select_traces
from masft_core.dataframes import rows_of
from masft_core.errors import NotAllowedError
from masft_core.model import Outcome
from masft_core.reports.counting.labelsets import own_labels
from masft_core.reports.counting.verdict_cache import kept
from masft_core.review.bulk_edits import Made, apply_all
from masft_core.runtime.operations import Context, operation
from masft_core.search.exact import SNIPPET_MATCH, Hit, hit_calls, hit_snippet, keys_with_a_match, search, selected_keys
from masft_core.search.ranked import Passage, search_like
from masft_core.store.content import structures, turns
from masft_core.store.labels import notebook, rereads, traces
from masft_core.text.matching import Matcher, SearchKind

TriageKind = SearchKind | Literal["ranked", "calls"]
MOST_HITS = 1_000


@dataclass(frozen=True)
class SearchQuery:
    query: str
    kind: TriageKind
    mode_id: str | None = None
    """What an accepted hit is tagged with. Hits that were decided for it are left out."""

    @property
    def origin(self) -> str:
        return f"search:{' '.join(self.query.split())[:200] or 'calls'}"


@dataclass(frozen=True)
class Candidate:
    hit: Hit
    outcome: Outcome
    turns_version: str
    may_tag: bool

    @property
    def key(self) -> str:
        return notebook.hit_key(self.hit.trace_id, self.turns_version, self.hit.turn)


@dataclass(frozen=True)
class Triage:
    candidates: list[Candidate]
    is_cut_short: bool
    outcomes: dict[Outcome, tuple[int, int]]
    """By outcome, the traces with a hit, listed or not, and all those searched. A ranked search has none."""
    accepted: int
    rejected: int


@operation()
def triage_hits(ctx: Context, search_query: SearchQuery, selection: Selection) -> Triage:
    own, rejected = [], {}
    if search_query.mode_id and ctx.actor.name:
        labels = own_labels(ctx, [search_query.mode_id]).labels
        labels = labels[labels["start_turn"].notna()]
        own, rejected = list(rows_of(labels)), notebook.rejections(ctx.actor.name, search_query.mode_id).get(ctx.store)
    good = [Passage(row.trace_id, row.start_turn, row.quote) for row in own if row.origin == search_query.origin]
    bad = [
        Passage(key.split()[0], int(key.split()[-1]), one["text"])
        for key, one in rejected.items()
        if one["origin"] == search_query.origin
    ]
    hits = _hits(ctx, search_query, selection, good, bad)

    # A list of calls is made by these filters, so the runs without a hit are those that they leave out.
    searched = replace(selection, called=(), tool_error=False) if search_query.kind == "calls" else selection
    table = select_traces(ctx, searched).set_index("trace_id")
    table["hit"] = table.index.isin({hit.trace_id for hit in hits})
    facts = table.loc[table["hit"], ["trace_key", "outcome"]].to_dict("index")
    if is_cut_short := len(hits) >= MOST_HITS:
        table["hit"] = table["trace_key"].isin(_keys_with_a_hit(ctx, search_query, selection))
    view, versions = policy.visibility_of(ctx), rereads.current_turns_versions(ctx.store)
    candidates = [
        Candidate(hit, known["outcome"], versions.get(hit.trace_id, ""), _may_tag(view, known["trace_key"]))
        for hit in hits
        if (known := facts.get(hit.trace_id))
    ]
    if search_query.mode_id:
        tagged = {(row.trace_id, turn) for row in own for turn in range(row.start_turn, row.end_turn + 1)}
        firsts: dict[str, Candidate] = {}
        for one in candidates:
            if one.key not in rejected and (one.hit.trace_id, one.hit.turn) not in tagged:
                firsts.setdefault(one.key, one)
        candidates = list(firsts.values())
    outcomes = {} if search_query.kind == "ranked" else _by_outcome(table)
    return Triage(candidates, is_cut_short, outcomes, len(good), len(bad))


def _by_outcome(table: pd.DataFrame) -> dict[Outcome, tuple[int, int]]:
    tally = table.groupby("outcome")["hit"].agg(["sum", "size"])
    return {row.outcome: (int(row.sum), int(row.size)) for row in rows_of(tally.reset_index())}


def _keys_with_a_hit(ctx: Context, search_query: SearchQuery, selection: Selection) -> set[int]:
    """Of all the selected traces. It is kept, since each decision on a hit repeats the search."""
    query, kind, keys = search_query.query, search_query.kind, selected_keys(ctx, selection)

    def find() -> set[int]:
        if kind == "calls":
            return {key for key, _ in _wanted_calls(ctx, keys, selection)}
        return keys_with_a_match(ctx, Matcher(query, cast(SearchKind, kind)), keys)

    return kept(ctx, "traces with a hit", ["traces"], (query, kind, selection, tuple(keys)), find)


def _may_tag(view: policy.Visibility, key: int) -> bool:
    return key not in view.pending and not view.round_of(key) and view.statuses.get(key) in (None, "in_progress")


def _hits(
    ctx: Context, search_query: SearchQuery, selection: Selection, good: Sequence[Passage], bad: Sequence[Passage]
) -> list[Hit]:
    if search_query.kind == "ranked":
        return search_like(ctx, [Passage("", 0, search_query.query), *good], bad, None, selection)
    if search_query.kind == "calls":
        return _calls(ctx, selection)
    return search(ctx, search_query.query, search_query.kind, MOST_HITS, selection)


def _wanted_calls(ctx: Context, keys: list[int], selection: Selection) -> Iterator[tuple[int, dict[int, str]]]:
    """The key of each trace that has calls to list, with their agents by turn."""
    for start in range(0, len(keys), MOST_HITS):
        for key, calls in sorted(structures.read_calls(ctx.store.content, keys[start : start + MOST_HITS]).items()):
            if wanted := hit_calls(calls, selection):
                yield key, wanted


def _calls(ctx: Context, selection: Selection) -> list[Hit]:
    keys, ids = selected_keys(ctx, selection), traces.ids_by_key(ctx.store)
    names, hits = traces.names(ctx.store, keys), list[Hit]()
    for key, wanted in _wanted_calls(ctx, keys, selection):
        texts = turns.read_texts(ctx.store, key, min(wanted), max(wanted))
        for turn, agent in wanted.items():
            if end := min(len(texts[turn]), SNIPPET_MATCH):
                hits.append(Hit(ids[key], turn, 0, end, hit_snippet(texts[turn], 0, end)[1], names[key], agent, 0, 0))
        if len(hits) >= MOST_HITS:
            break
    return hits[:MOST_HITS]


@operation()
def accept_hits(ctx: Context, search_query: SearchQuery, chosen: Sequence[Candidate]) -> Made:
    view, keys = policy.visibility_of(ctx), traces.find_keys(ctx.store, {one.hit.trace_id for one in chosen})
    changes = []
    for one in chosen:
        hit = one.hit
        if hit.trace_id not in keys or not _may_tag(view, keys[hit.trace_id]):
            raise NotAllowedError(f"“{hit.name}” is deleted, finished or in a round of yours. Nothing was tagged.")
        span = {"start_turn": hit.turn, "start_offset": hit.start, "end_turn": hit.turn, "end_offset": hit.end}
        label = {"mode_id": search_query.mode_id, "span": span}
        label |= {"agent": hit.speaker, "origin": search_query.origin}
        changes.append({"trace_id": hit.trace_id, "round": "", "cut": one.turns_version, "label": label})
    return apply_all(ctx, changes)


@operation()
def reject_hit(ctx: Context, search_query: SearchQuery, one: Candidate, rejected: bool = True) -> None:
    if not (ctx.actor.name and search_query.mode_id):
        raise NotAllowedError("Give your name, and choose a mode, before you decide on hits.")
    setting, hit = notebook.rejections(ctx.actor.name, search_query.mode_id), one.hit
    with ctx.store.labels.transaction() as tx:
        known = {key: each for key, each in setting.get(ctx.store).items() if key != one.key}
        text = hit.snippet[hit.start - hit.snippet_start : hit.end - hit.snippet_start]
        setting.put(
            tx, known | ({one.key: notebook.RejectedHit(text=text, origin=search_query.origin)} if rejected else {})
        )


@operation()
def saved_searches(ctx: Context) -> dict[str, notebook.SavedSearch]:
    """The actor's own, by title."""
    return notebook.searches(ctx.actor.name).get(ctx.store)


@operation()
def save_search(ctx: Context, title: str, query: notebook.SavedSearch | None) -> None:
    """None forgets it."""
    with ctx.store.labels.transaction() as tx:
        others = {name: each for name, each in saved_searches(ctx).items() if name != title}
        notebook.searches(ctx.actor.name).put(tx, others | ({title: query} if query else {}))
