"""The facts that decide who may see which labels, and the record of reveals."""

from collections.abc import Iterable, Sequence

from masft_core.store.database import Reader, Transaction, key_filter
from masft_core.store.labels import history

Keys = Sequence[int] | None


def open_assignments(db: Reader, annotator: str, keys: Keys) -> list[tuple[int, str, bool]]:
    """(trace key, round, whether it allows suggestions) in rounds that have not ended, oldest round first."""
    return db.rows(
        "SELECT trace_key, round, allow_suggestions FROM assignments JOIN rounds ON name = round "
        f"WHERE {key_filter(keys)} AND annotator = ? AND ended_at IS NULL ORDER BY created_at",
        [annotator],
    )


def own_statuses(db: Reader, annotator: str, keys: Keys) -> list[tuple[int, str, str]]:
    """(trace key, round, status) of somebody's own reviews, least recently changed first."""
    return db.rows(
        f"SELECT trace_key, round, status FROM reviews WHERE {key_filter(keys)} AND annotator = ? "
        "AND source = 'human' ORDER BY updated_at",
        [annotator],
    )


def open_rounds(db: Reader) -> set[str]:
    return {name for (name,) in db.rows("SELECT name FROM rounds WHERE ended_at IS NULL")}


def in_ended_rounds(db: Reader, keys: Keys, annotator: str | None = None) -> set[int]:
    where = f"{key_filter(keys)} AND ended_at NOTNULL AND annotator = coalesce(?, annotator)"
    sql = f"SELECT list(DISTINCT trace_key) FROM assignments JOIN rounds ON name = round WHERE {where}"
    return set(db.value(sql, [annotator]) or ())


def is_only_person(db: Reader, annotator: str) -> bool:
    """Whether nobody else was invited, was given traces or has reviewed. The annotators of a public data set, whose
    labels came with its traces, are not of the project. Somebody without a name may be its one person.
    """
    persons = (
        "(SELECT annotator FROM assignments UNION ALL "
        "SELECT annotator FROM reviews WHERE source IN ('human', 'adjudicated') AND credit = '')"
    )
    if db.rows("SELECT 1 FROM invitations LIMIT 1"):
        return False
    annotator = annotator or db.value(f"SELECT coalesce(max(annotator), '') FROM {persons}")
    return not db.rows(f"SELECT 1 FROM {persons} WHERE annotator != ? LIMIT 1", [annotator])


def published_machines(db: Reader) -> frozenset[str]:
    """The models whose labels came with a public data set."""
    sql = "SELECT DISTINCT annotator FROM reviews WHERE source = 'model' AND credit != ''"
    return frozenset(annotator for (annotator,) in db.rows(sql))


def has_only_own_reviews(db: Reader, annotator: str, *, owns_models: bool) -> bool:
    """Detectors' count as their own. With `owns_models` so do those of models, but for a public data set's."""
    of_others = "if(source = 'model', credit != '' OR NOT ?, annotator != ?)"
    return not db.rows(
        f"SELECT 1 FROM reviews WHERE source != 'detector' AND {of_others} LIMIT 1", [owns_models, annotator]
    )


def reveals(db: Reader, annotator: str, keys: Keys) -> dict[tuple[int, str], str]:
    """When somebody first saw other people's labels, by trace key and round."""
    sql = f"SELECT trace_key, round, revealed_at FROM reveals WHERE {key_filter(keys)} AND annotator = ?"
    return {(key, round_name): at for key, round_name, at in db.rows(sql, [annotator])}


def first_reveal(db: Reader, annotator: str, key: int, round_name: str) -> str:
    """When somebody first saw other people's labels on a trace in a way that ends their blindness in a round.

    A new round starts blind. Somebody who takes a trace over later was free to look at the round's labels until then,
    and only their first look is on record. Empty if they are blind.
    """
    seen = sorted(reveals(db, annotator, [key]).values())
    if not seen:
        return ""
    hand_overs = history.details_of(db, [key], "hand_over")
    if any((event["round"], event["to"]) == (round_name, annotator) for event in hand_overs):
        return seen[0]
    began = db.value("SELECT coalesce(max(created_at), '') FROM rounds WHERE name = ?", [round_name])
    return next((time for time in seen if time >= began), "")


def add_reveals(tx: Transaction, annotator: str, places: Sequence[tuple[int, str]], revealed_at: str) -> None:
    """Record reveals by (trace key, round), and stamp them on every review that the annotator has of those traces."""
    rows = [
        {"trace_key": key, "annotator": annotator, "round": name, "revealed_at": revealed_at} for key, name in places
    ]
    tx.insert("reveals", rows)
    where = f"{key_filter([key for key, _ in places])} AND annotator = ? AND source = 'human' AND revealed_at = ''"
    tx.update("reviews", {"revealed_at": revealed_at}, where, [annotator])


def is_assigned(db: Reader, annotator: str, key: int, round_name: str) -> bool:
    sql = f"SELECT 1 FROM assignments WHERE {key_filter([key])} AND annotator = ? AND round = ?"
    return bool(db.rows(sql, [annotator, round_name]))


def authors(db: Reader) -> list[tuple[str, str, str, Iterable[int]]]:
    """Each annotator, source and round, with the keys of its traces."""
    *whose, keys = db.arrow("SELECT annotator, source, round, list(trace_key) FROM reviews GROUP BY ALL").columns
    names = zip(*(column.to_pylist() for column in whose), strict=True)
    return [(*name, its.values.to_numpy()) for name, its in zip(names, keys, strict=True)]
