"""Small facts about a project, as JSON values by key."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import orjson

from masft_core.store.database import Reader, Transaction
from masft_core.store.store import Store

T = TypeVar("T")


@dataclass(frozen=True)
class Setting(Generic[T]):
    """Declared beside the code that uses it. Its type is one that JSON can hold."""

    key: str
    default: T

    def get(self, store: Store) -> T:
        values = store.labels.cached("settings", ["settings"], lambda: dict(store.labels.rows("FROM settings")))
        return orjson.loads(values[self.key]) if self.key in values else self.default

    def put(self, tx: Transaction, value: T) -> None:
        tx.delete("settings", "key = ?", [self.key])
        tx.insert("settings", [{"key": self.key, "value": orjson.dumps(value).decode()}])


def starting_with(db: Reader, prefix: str) -> dict[str, Any]:
    """By the rest of their keys."""
    rows = db.rows("FROM settings WHERE starts_with(key, ?) ORDER BY key", [prefix])
    return {key.removeprefix(prefix): orjson.loads(value) for key, value in rows}
