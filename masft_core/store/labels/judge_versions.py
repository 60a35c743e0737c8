"""The versions of a judge: one for each prompt that it has answered under.

A judge's latest answer on a trace is stored under its plain name, such as `judge:MODEL`. When another version answers,
the earlier answer moves to `judge:MODEL#VERSION`. So a version's answers can be under either name.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from masft_core.model import Review, stable_id
from masft_core.store.database import Reader, Transaction, key_filter, literal, within_trace
from masft_core.store.labels import reviews
from masft_core.store.store import Store

if TYPE_CHECKING:
    import pandas as pd

LENGTH = 8
_PREFIX, _SUFFIX = "judge:", f"#([0-9a-f]{{{LENGTH}}})$"
_IS_ANSWER = f"source = 'model' AND starts_with(annotator, '{_PREFIX}')"

JUDGE_SQL = f"regexp_replace(annotator, '{_SUFFIX}', '')"
# Until version 1.3, a prompt with examples was hashed without those of the judged trace, and so had many hashes.
VERSION_SQL = f"""coalesce(left(CASE WHEN NOT ({_IS_ANSWER} AND contains(details, '"prompt_hash"')) THEN NULL
    WHEN contains(annotator, '+examples') AND (details ->> 'examples') IS NULL THEN md5(details ->> 'codebook')
    ELSE details ->> 'prompt_hash' END, {LENGTH}), '')"""
"""Empty for a review that is no answer of a judge that was run by this product."""


@dataclass(frozen=True)
class JudgeVersion:
    judge: str
    version: str
    answers: int
    last_at: str
    modes_covered: list[str]
    model: str
    question: str
    """The wording, if it was asked about one mode alone."""
    examples: list[str]
    """Ids of the traces that its examples came from."""

    @property
    def name(self) -> str:
        return f"{self.judge}#{self.version}"


def is_judge(annotator: str | None) -> bool:
    return bool(annotator and annotator.startswith(_PREFIX))


def split_name(annotator: str) -> tuple[str, str | None]:
    """The plain name, and the version if the name has one."""
    found = re.search(_SUFFIX, annotator) if is_judge(annotator) else None
    return (annotator[: found.start()], found[1]) if found else (annotator, None)


def listed(store: Store) -> list[JudgeVersion]:
    """In the order of their first answers."""
    time = "coalesce(details ->> 'answered_at', updated_at)"
    sql = f"""
        SELECT {JUDGE_SQL} AS judge, {VERSION_SQL} AS version, count(*) AS answers, max({time}) AS last_at,
            string_split(max(modes_covered), ' ') AS modes_covered, coalesce(max(details ->> 'model'), '') AS model,
            coalesce(max(details ->> 'question'), '') AS question,
            coalesce(string_split(max(details ->> 'examples'), ' '), []) AS examples
        FROM reviews WHERE {_IS_ANSWER} GROUP BY 1, 2 HAVING version <> '' ORDER BY min({time}), 1, 2"""
    return store.labels.cached(
        "judge versions", ["reviews"], lambda: [JudgeVersion(**record) for record in store.labels.records(sql)]
    )


def latest(store: Store) -> dict[str, str]:
    """For each judge that has several versions, the one that answered last."""
    sql = f"SELECT 1 FROM reviews WHERE {_IS_ANSWER} GROUP BY {JUDGE_SQL} HAVING count(DISTINCT {VERSION_SQL}) > 1"
    if not store.labels.cached("judges with versions", ["reviews"], lambda: store.labels.rows(sql)):
        return {}  # much sooner than listing them
    found = sorted(listed(store), key=lambda each: each.last_at)
    counts = Counter(each.judge for each in found)
    return {each.judge: each.version for each in found if counts[each.judge] > 1}


def superseded(store: Store) -> list[JudgeVersion]:
    last = latest(store)
    return [each for each in listed(store) if last.get(each.judge, each.version) != each.version]


def names_sql(last: Mapping[str, str]) -> str:
    """A table with the `name` of each answer by a judge in `latest`: plain for the latest, else its version's."""
    pairs = ", ".join(f"({literal(judge)}, {literal(version)})" for judge, version in last.items())
    return f"""(
        SELECT trace_key, review_id, if(version = last, judge, judge || '#' || version) AS name
        FROM (SELECT *, {JUDGE_SQL} AS judge, {VERSION_SQL} AS version FROM reviews WHERE {_IS_ANSWER})
        JOIN (VALUES {pairs}) AS latest(judge, last) USING (judge) WHERE version <> '')"""


def answers_on(db: Reader, mode_ids: Sequence[str]) -> "pd.DataFrame":
    """Each finished answer that covers one of these ids: the `name` of its version, and whether it `found` one."""
    return db.frame(
        f"""SELECT trace_key, review_id, annotator, source, round, {JUDGE_SQL} || '#' || {VERSION_SQL} AS name,
            review_id IN (SELECT review_id FROM labels WHERE list_contains($1::VARCHAR[], mode_id)) AS found
        FROM reviews WHERE {_IS_ANSWER} AND status = 'finished'
            AND list_has_any(string_split(modes_covered, ' '), $1::VARCHAR[])""",
        [list(mode_ids)],
    )


def suggested(db: Reader, key: int) -> list[tuple[str, list[str]]]:
    """The judges whose answers can stand as suggestions on a trace, each with the ids of the modes that it covers."""
    return db.rows(
        "SELECT annotator, string_split(modes_covered, ' ') FROM reviews "
        f"WHERE {key_filter([key])} AND {_IS_ANSWER} AND annotator = {JUDGE_SQL} ORDER BY 1"
    )


def make_room(tx: Transaction, keys: Mapping[str, int], incoming: Sequence[Review]) -> list[Review]:
    """The stored answers of other versions that these would replace, under their versions' names, to be stored too."""
    kept = []
    for new in incoming:
        if not (new.source == "model" and is_judge(new.annotator) and "prompt_hash" in new.details):
            continue
        key, version = keys[new.trace_id], new.details["prompt_hash"][:LENGTH]
        reviews.remove(tx, key, replace(new, annotator=f"{new.annotator}#{version}").review_id)
        before = tx.value(f"SELECT {VERSION_SQL} FROM reviews WHERE {within_trace(key, 'review_id')}", [new.review_id])
        if before and before != version:
            old = reviews.read(tx, {key: new.trace_id}, new.review_id)[new.review_id]
            labels = [replace(label, label_id=stable_id(label.label_id, before)) for label in old.labels]
            kept.append(replace(old, annotator=f"{old.annotator}#{before}", labels=labels, deleted_labels={}))
    return kept
