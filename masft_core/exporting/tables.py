"""The exported tables. Their names and columns are public, and their order depends on content alone."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from masft_core.access import policy
from masft_core.access.selection import EVERYTHING, Selection, select_traces
from masft_core.access.traces import count_without_reference, trace_chunks
from masft_core.errors import MasftError
from masft_core.exporting import label_tables
from masft_core.formats.structure.expected import compare
from masft_core.formats.structure.signals import may_be_hidden
from masft_core.reports.counting.cautions import label_cautions
from masft_core.reports.counting.population import load_population
from masft_core.reports.counting.samples import all_samples
from masft_core.runtime.operations import Context, Session, operation
from masft_core.store.content import structures, turns
from masft_core.store.labels import rounds, traces
from masft_core.tables import TABLES, schema_of
from masft_core.text.plurals import agree


@dataclass(frozen=True)
class Export:
    parts: Iterator[pa.Table]
    """At least one, all with the same columns."""
    notes: list[str]
    """What was left out, and why."""
    rows: int | None = None
    """In all the parts, if that is known before they are read."""


def export_table(session: Session, name: str, selection: Selection = EVERYTHING) -> Export:
    """A table in parts, so that the turns and labels of a large project are never all in memory."""
    if name not in TABLES:
        raise MasftError(f"There is no table “{name}”. Choose from {', '.join(TABLES)}.")
    if name in BY_TRACE:
        notes = session.call(call_notes, selection) if name == "calls" else []
        if name == "expected" and (hidden := session.call(count_without_reference, selection)):
            notes.append(agree("{n} {trace is|traces are} left out, because a round hides the reference data.", hidden))
        chunks = session.call(trace_chunks, selection) or [[]]
        return Export((session.call(table_part, name, chunk) for chunk in chunks), notes)
    if name in label_tables.NAMES:
        plan = session.call(label_tables.plan_label_table, name, selection)
        return Export((session.call(label_part, name, part) for part in plan.parts), plan.notes, plan.rows)
    table, notes = session.call(whole_table, name, selection)
    return Export(iter([table]), notes, table.num_rows)


@operation()
def call_notes(ctx: Context, selection: Selection) -> list[str]:
    earlier = int(select_traces(ctx, selection)["trace_key"].isin(structures.outdated(ctx.store.content)).sum())
    note = (
        "{n} {trace was|traces were} stored by an earlier release, so {its|their} calls were worked out from the "
        "turns. A failure that only the source marks is missed, and long arguments are text instead of JSON."
    )
    return [agree(note, earlier)] if earlier else []


def _turn_rows(ctx: Context, keys: Mapping[str, int]) -> Iterator[tuple[object, ...]]:
    """A turn that makes one call states it, so that an import need not read the call from the turn's text."""
    table = TABLES["turns"]
    of_turn, of_call = attrgetter(*list(table.listed)[2:]), attrgetter(*table.for_merging)
    by_key = turns.read(ctx.store, list(keys.values()))
    calls = structures.read_calls(ctx.store.content, list(keys.values()))
    for trace_id, key in keys.items():
        n_calls = Counter(call.turn for call in calls[key])
        stated = {call.turn: of_call(call) for call in calls[key] if n_calls[call.turn] == 1}
        for number, turn in enumerate(by_key[key]):
            yield trace_id, number, *of_turn(turn), *stated.get(number, (None, None, None, None))


def _call_rows(ctx: Context, keys: Mapping[str, int]) -> Iterator[tuple[object, ...]]:
    by_key = structures.read_calls(ctx.store.content, list(keys.values()))
    values = attrgetter(*list(TABLES["calls"].columns)[1:])
    return ((trace_id, *values(call)) for trace_id, key in keys.items() for call in by_key[key])


def _expected_rows(ctx: Context, keys: Mapping[str, int]) -> Iterator[tuple[object, ...]]:
    actions = structures.read_expected(ctx.store.content, sorted(set(keys.values()) - policy.without_reference(ctx)))
    calls = structures.read_calls(ctx.store.content, [key for key, listed in actions.items() if listed])
    for trace_id, key in keys.items():
        for check in compare(actions[key], calls[key])[0] if key in calls else ():
            turn = check.call.turn if check.call else None
            yield trace_id, check.step, check.action.tool, check.action.arguments, check.status, turn


def _usage_rows(ctx: Context, keys: Mapping[str, int]) -> Iterator[tuple[object, ...]]:
    by_key = structures.read_usage(ctx.store.content, list(keys.values()))
    values = attrgetter(*list(TABLES["usage"].columns)[1:])
    return ((trace_id, *values(usage)) for trace_id, key in keys.items() for usage in by_key[key])


BY_TRACE = {"turns": _turn_rows, "calls": _call_rows, "expected": _expected_rows, "usage": _usage_rows}
"""The tables that are read a few traces at a time: from their keys by id, rows in the declared order of columns."""


@operation()
def table_part(ctx: Context, name: str, trace_ids: Sequence[str]) -> pa.Table:
    return _of_rows(name, list(BY_TRACE[name](ctx, traces.find_keys(ctx.store, trace_ids))))


def _of_rows(name: str, rows: Sequence[tuple[object, ...]]) -> pa.Table:
    schema = schema_of(name)
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()


@operation()
def whole_table(ctx: Context, name: str, selection: Selection) -> tuple[pa.Table, list[str]]:
    columns = list(TABLES[name].columns)
    if name == "traces":
        chosen = select_traces(ctx, selection)
        return _exact(chosen[columns + [key for key in chosen.columns if key.startswith(traces.META_PREFIX)]]), []
    if name == "assignments":
        return _assignments(ctx, selection)
    found = load_population(ctx, selection)
    # Programs add these rows up as failures, so a column of an imported file stays out until somebody says what it is.
    unlisted = [
        code.code
        for code in found.codebook.own_codes
        if not (code.failure or code.definition) or found.verdicts[code.code].isna().all()
    ]
    verdicts = found.verdicts.drop(columns=unlisted).rename_axis(columns="mode").stack()
    return _exact(pd.Series(verdicts, dtype="Int64").reset_index(name="verdict")), label_cautions(ctx, selection)


@operation()
def label_part(ctx: Context, name: str, selection: Selection) -> pa.Table:
    return _exact(label_tables.rows_of_table(ctx, name, selection))


def _assignments(ctx: Context, selection: Selection) -> tuple[pa.Table, list[str]]:
    samples, chosen = all_samples(ctx), set(select_traces(ctx, selection)["trace_id"])
    rows, hidden = [], _with_hidden_strata(ctx)
    for name, trace_id, annotator in rounds.assignments(ctx.store.labels):
        is_wanted = trace_id in chosen and selection.round in (None, name) and selection.annotator in (None, annotator)
        if is_wanted and policy.sees_queue_of(ctx.actor, annotator):
            stratum = samples[name].strata.get(trace_id, "")
            drawn = ("", None) if name in hidden else (stratum, samples[name].weights.get(stratum))
            rows.append((name, trace_id, annotator, *drawn))
    unweighted = dict.fromkeys(row[0] for row in rows if row[-1] is None and row[0] not in hidden)
    notes = [f"The round “{name}” has no weights, because what it was drawn from is not known." for name in unweighted]
    notes += [f"The strata and weights of “{name}” are hidden until it ends." for name in hidden]
    return _of_rows("assignments", rows), notes


def _with_hidden_strata(ctx: Context) -> list[str]:
    """The open rounds whose strata would tell a blind reviewer what the reference data or a detector says."""
    if policy.visibility_of(ctx).hides_nothing:
        return []
    return [
        name
        for name, stored in rounds.read(ctx.store.labels).items()
        if not stored["ended_at"] and may_be_hidden(stored["design"].get("stratify_by", ""))
    ]


def _exact(frame: pd.DataFrame) -> pa.Table:
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    for name in {"round", "finished_at", "revealed_at"} & set(table.column_names):
        column = table[name]
        missing = pc.if_else(pc.equal(column, ""), pa.scalar(None, column.type), column)
        table = table.set_column(table.column_names.index(name), name, missing)
    return table


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Whole numbers and flags stay what they are beside missing values."""
    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}.get)
