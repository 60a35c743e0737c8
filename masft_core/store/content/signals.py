"""Where each signal occurs. Errors and departures from the expected actions are worked out when a trace is stored."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from masft_core.formats.structure.signals import Occurrence, action_occurrences, error_occurrences, signal_name
from masft_core.store.content import blocks, structures
from masft_core.store.database import Database, Reader, Transaction, key_filter

if TYPE_CHECKING:
    import pandas as pd

_TRACES_AT_ONCE = 1_000
_COLUMNS = "signal, tool, agent, turn, trace_key"


def derive(tx: Transaction, keys: Sequence[int] | None = None) -> None:
    """Works out the signals of these traces, or of all, from their stored calls and expected actions."""
    listed, failing = structures.with_checklist(tx, keys), structures.with_errors(tx, keys)
    tx.delete("signals", key_filter(keys))
    concerned = sorted(listed | failing)
    for start in range(0, len(concerned), _TRACES_AT_ONCE):
        some = concerned[start : start + _TRACES_AT_ONCE]
        calls, found = structures.read_calls(tx, some), list[tuple[int, Occurrence]]()
        for key, texts in _failed_results(tx, [key for key in some if key in failing]).items():
            found += [(key, each) for each in error_occurrences(calls[key], texts)]
        lengths = dict(tx.rows(f"SELECT trace_key, n_turns FROM contents WHERE {key_filter(some)}"))
        for key, actions in structures.read_expected(tx, [key for key in lengths if key in listed]).items():
            found += [(key, each) for each in action_occurrences(actions, calls[key], lengths[key] - 1)]
        tx.insert("signals", [{"trace_key": key, **each._asdict()} for key, each in found])


def _failed_results(content: Reader, keys: Sequence[int]) -> dict[int, dict[int, str]]:
    """The texts by key and turn."""
    places = content.rows(
        f"""SELECT trace_key, turn, coalesce(same_as, turn), block FROM turns
        SEMI JOIN (SELECT trace_key, coalesce(result_turn, turn) AS turn FROM calls WHERE error AND {key_filter(keys)})
        USING (trace_key, turn) WHERE {key_filter(keys)}"""
    )
    wanted = {(key, original) for key, _, original, _ in places}
    in_blocks = blocks.texts_at(content, {(key, block) for key, _, _, block in places})
    texts = {(key, turn): text for key, turn, text in in_blocks if (key, turn) in wanted}
    found: dict[int, dict[int, str]] = {}
    for key, turn, original, _ in places:
        found.setdefault(key, {})[turn] = texts.get((key, original), "")
    return found


def _occurrences(db: Reader, sql: str) -> "pd.DataFrame":
    """The rows of a query for the fields of `Occurrence` and `trace_key`, with the texts as categories."""
    return db.arrow(sql).to_pandas(strings_to_categorical=True)


def of_calls(content: Database) -> "pd.DataFrame":
    def load() -> "pd.DataFrame":
        rows = _occurrences(content, "SELECT tool, agent, turn, trace_key FROM calls")
        return rows.assign(signal=rows["tool"].map(lambda tool: signal_name("call", tool)).astype("category"))

    return content.cached("call signals", ["calls"], load)


def of_errors(content: Database) -> "pd.DataFrame":
    sql = f"SELECT {_COLUMNS} FROM signals WHERE starts_with(signal, 'error:')"
    return content.cached("error signals", ["signals"], lambda: _occurrences(content, sql))


def of_actions(content: Database) -> tuple["pd.DataFrame", frozenset[int]]:
    """With the traces that have expected actions. Both are reference data."""
    sql = f"SELECT {_COLUMNS} FROM signals WHERE NOT starts_with(signal, 'error:')"
    return content.cached(
        "action signals",
        ["signals"],
        lambda: (_occurrences(content, sql), frozenset(structures.with_checklist(content))),
    )
