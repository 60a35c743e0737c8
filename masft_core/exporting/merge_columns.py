"""The columns by which another project can tell what an exported row means, and how new it is."""

from collections.abc import Collection

import orjson
import pandas as pd

from masft_core.codebook import Codebook, Mode, default_codebook
from masft_core.formats.identity import facts_fingerprint
from masft_core.reports.counting.labelsets import LabelSet
from masft_core.review import field_times
from masft_core.review.span_mapping import opening
from masft_core.runtime.operations import Context
from masft_core.store.content import fingerprints, turns
from masft_core.store.labels import traces
from masft_core.store.labels.reviews import modes_in_snapshot
from masft_core.store.labels.statements import facts_of

_TRACES_AT_ONCE = 200


def _json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode() if value else ""


def legend(codebook: Codebook, codes: Collection[str], ids: Collection[str] = ()) -> dict[str, str]:
    """What stands behind each of these codes that means something else, or nothing, in the default codebook."""
    usual = {mode.code: mode.id for mode in default_codebook().entries}
    own = [
        mode for mode in codebook.entries if (mode.code in codes or mode.id in ids) and usual.get(mode.code) != mode.id
    ]
    return {
        "own_modes": _json({mode.code: _described(mode) for mode in own}),
        "earlier_names": _json({mode.code: mode.aliases for mode in own if mode.aliases}),
    }


def _described(mode: Mode) -> list[str]:
    return [mode.id, mode.name, "failure"] if mode.failure and not mode.category else [mode.id, mode.name]


def of_reviews(ctx: Context, labelset: LabelSet, table: str) -> pd.DataFrame:
    """The reviews, with the columns that they have in this table."""
    reviews = labelset.reviews
    snapshots = reviews["before_reveal"].tolist() if table == "reviews" else [""] * len(reviews)
    mentions = list(zip((reviews["modes_covered"] + ";" + reviews["unsure"]).tolist(), snapshots, strict=True))
    legends = {
        (codes, state): legend(
            labelset.codebook, codes.split(";"), modes_in_snapshot(orjson.loads(state)) if state else ()
        )
        for codes, state in set(mentions)
    }
    texts = {name: [legends[mention][name] for mention in mentions] for name in ("own_modes", "earlier_names")}
    # A time without its value would make another project take the value that it has for up to date.
    field_times_of = zip(
        map(orjson.loads, reviews["changed_at"].tolist()), reviews["n_attributions"].tolist(), strict=True
    )
    texts["changed_at"] = [
        _json({name: times[name] for name in field_times.carried(table, n_causes) if name in times})
        for times, n_causes in field_times_of
    ]
    trace_ids = reviews["trace_id"].tolist()
    sizes = dict(zip(labelset.traces["trace_id"].tolist(), labelset.traces["n_turns"].tolist(), strict=True))
    keys = traces.find_keys(ctx.store, set(trace_ids))
    fingerprint_of = fingerprints.read(ctx.store.content, list(keys.values()))
    facts = {
        trace_id: facts_fingerprint(facts_of(row.system, row.outcome, row.meta))
        for trace_id, row in traces.read(ctx.store.labels, list(keys.values())).items()
    }
    return reviews.assign(
        **{name: pd.Series(column, reviews.index, dtype="str") for name, column in texts.items()},
        review_updated_at=reviews["updated_at"],
        trace_turns=pd.array([sizes[trace_id] for trace_id in trace_ids], dtype="Int64"),
        turns_fingerprint=pd.array([fingerprint_of.get(keys[trace_id]) for trace_id in trace_ids], dtype="str"),
        facts_fingerprint=pd.array([facts[trace_id] for trace_id in trace_ids], dtype="str"),
    )


def anchored_causes(ctx: Context, labelset: LabelSet) -> pd.DataFrame:
    """The attributions, each with the start of its decisive turn as `quote`."""
    causes = labelset.attributions
    keys = traces.find_keys(ctx.store, causes["trace_id"].unique().tolist())
    turn_keys = [
        (keys[trace_id], turn) for trace_id, turn in zip(causes["trace_id"], causes["turn"].fillna(-1), strict=True)
    ]
    # Labels can be exported from a project that has lost its transcripts.
    wanted, stored = set(turn_keys), sorted(turns.stored_keys(ctx.store, list(keys.values())))
    quotes = {
        (key, number): opening(turn.text)
        for start in range(0, len(stored), _TRACES_AT_ONCE)
        for key, found in turns.read(ctx.store, stored[start : start + _TRACES_AT_ONCE]).items()
        for number, turn in enumerate(found)
        if (key, number) in wanted
    }
    return causes.assign(quote=pd.array([quotes.get(turn_key) for turn_key in turn_keys], dtype="str"))
