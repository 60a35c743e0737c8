"""The structure of each run, and the actions that its source expected."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any

from masft_core.formats.structure import READERS, executed_calls, expected, structure_of
from masft_core.model import ExpectedAction, RunPart, Structure, ToolCall, Turn, Usage
from masft_core.store.content import blocks
from masft_core.store.database import Database, Reader, Transaction, key_filter

TABLES: dict[str, type] = {"parts": RunPart, "calls": ToolCall, "usage": Usage}
"""Each field of `Structure` has a table of its name, with a column for each field of its values."""

_TRACES_AT_ONCE = 50
_CHECKLISTS_AT_ONCE = 5_000


def add(tx: Transaction, structures: Mapping[int, Structure]) -> None:
    for table, kind in TABLES.items():
        _insert(tx, table, kind, {key: getattr(structure, table) for key, structure in structures.items()})


@cache
def columns_of(kind: type) -> tuple[str, ...]:
    return "position", *(field.name for field in fields(kind))


def rows_of(kind: type, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    """One trace's, as `columns_of` names them."""
    if not values:
        return []
    of_value = attrgetter(*columns_of(kind)[1:])
    return [(position, *of_value(value)) for position, value in enumerate(values)]


def _insert(tx: Transaction, table: str, kind: type, by_key: Mapping[int, Sequence[Any]]) -> None:
    if rows := [(key, *row) for key, values in by_key.items() for row in rows_of(kind, values)]:
        tx.insert_columns(table, dict(zip(("trace_key", *columns_of(kind)), zip(*rows, strict=True), strict=True)))


def _select(content: Reader, table: str, kind: type, keys: Sequence[int]) -> dict[int, list[Any]]:
    names = ", ".join(f'"{field.name}"' for field in fields(kind))
    found: dict[int, list[Any]] = {key: [] for key in keys}
    sql = f"SELECT trace_key, {names} FROM {table} WHERE {key_filter(keys)} ORDER BY position"
    for key, *row in content.rows(sql):
        found[key].append(kind(*row))
    return found


def read_calls(content: Reader, keys: Sequence[int]) -> dict[int, list[ToolCall]]:
    return _select(content, "calls", ToolCall, keys)


def read_usage(content: Reader, keys: Sequence[int]) -> dict[int, list[Usage]]:
    return _select(content, "usage", Usage, keys)


def read(content: Reader, keys: Sequence[int]) -> dict[int, Structure]:
    tables = [_select(content, table, kind, keys) for table, kind in TABLES.items()]
    return {key: Structure(*(table[key] for table in tables)) for key in keys}


def add_expected(tx: Transaction, by_key: Mapping[int, Sequence[ExpectedAction]]) -> None:
    """Add them to the traces that have none."""
    if stated := [key for key, actions in by_key.items() if actions]:
        known = _keys(tx, f"expected_actions WHERE {key_filter(stated)}")
        _insert(tx, "expected_actions", ExpectedAction, {key: by_key[key] for key in stated if key not in known})


def read_expected(content: Reader, keys: Sequence[int]) -> dict[int, list[ExpectedAction]]:
    """Reference data: it goes only to whoever may see the expected answer."""
    return _select(content, "expected_actions", ExpectedAction, keys)


def with_checklist(content: Reader, keys: Sequence[int] | None = None) -> set[int]:
    """The traces whose source lists the actions that it expected, even if that is none."""
    sql = f"SELECT trace_key FROM reference_data WHERE {key_filter(keys)} AND title = ? AND text = ?"
    expect_none = {key for (key,) in content.rows(sql, [expected.ACTIONS_TITLE, expected.NO_ACTIONS])}
    return expect_none | _keys(content, f"expected_actions WHERE {key_filter(keys)}")


def by_finding(content: Database) -> dict[str, set[int]]:
    """For each of `expected.FINDINGS`, the traces of which it holds. This gives reference data away too."""

    def work_out() -> dict[str, set[int]]:
        found: dict[str, set[int]] = {finding: set() for finding in expected.FINDINGS}
        listed = sorted(with_checklist(content))
        for start in range(0, len(listed), _CHECKLISTS_AT_ONCE):
            keys = listed[start : start + _CHECKLISTS_AT_ONCE]
            actions, calls = read_expected(content, keys), read_calls(content, keys)
            for key in keys:
                for finding in expected.findings(*expected.compare(actions[key], calls[key])):
                    found[finding].add(key)
        return found

    return content.cached("findings", ["calls", "expected_actions", "reference_data"], work_out)


def _keys(content: Reader, rows: str) -> set[int]:
    return {key for (key,) in content.rows(f"SELECT DISTINCT trace_key FROM {rows}")}


def outdated(content: Reader) -> set[int]:
    """The traces that earlier readers cut."""
    return _keys(content, f"contents WHERE readers < {READERS}")


def with_errors(content: Reader, keys: Sequence[int] | None = None) -> set[int]:
    return _keys(content, f"calls WHERE error AND {key_filter(keys)}")


def tools(content: Database) -> dict[str, list[int]]:
    """Each tool, by name, with the traces that call it."""
    sql = "SELECT tool, list(DISTINCT trace_key) FROM calls GROUP BY 1 ORDER BY 1"
    return content.cached("tools", ["calls"], lambda: dict(content.rows(sql)))


def derive(tx: Transaction) -> None:
    """Give the traces that were stored without a structure the one that their turns show."""
    keys = sorted(_keys(tx, "turns WHERE kind = 'tool_call'"))
    for start in range(0, len(keys), _TRACES_AT_ONCE):
        add(tx, {key: structure_of(turns) for key, turns in _turns(tx, keys[start : start + _TRACES_AT_ONCE])})


def derive_executed_calls(tx: Transaction) -> None:
    """Give the traces that were stored without calls those that an executor ran."""
    keys = sorted(_keys(tx, "contents") - _keys(tx, "calls"))
    for start in range(0, len(keys), _TRACES_AT_ONCE):
        found = _turns(tx, keys[start : start + _TRACES_AT_ONCE])
        _insert(tx, "calls", ToolCall, {key: executed_calls(turns) for key, turns in found})


def _turns(content: Reader, keys: Sequence[int]) -> Iterable[tuple[int, list[Turn]]]:
    texts = blocks.read(content, keys)
    turns: dict[int, list[Turn]] = {key: [] for key in keys}
    for key, original, speaker, kind, recipient in content.rows(
        "SELECT trace_key, coalesce(same_as, turn), speaker, kind, recipient FROM turns "
        f"WHERE {key_filter(keys)} ORDER BY trace_key, turn"
    ):
        turns[key].append(Turn(speaker, texts[key].get(original, ""), kind, recipient))
    return turns.items()
