"""The counting rule as SQL: from labels to the state of each mode in a review, and from those to a trace's verdict.

A mode's column is `m` and its place among the codebook's modes. It holds one of the numbers below.
"""

from collections.abc import Callable
from dataclasses import dataclass

from masft_core.codebook import Codebook
from masft_core.model import AWAITED, MACHINE_SOURCES
from masft_core.store.database import literal
from masft_core.store.labels.judge_versions import JUDGE_SQL, VERSION_SQL, is_judge

ABSENT, PRESENT, UNKNOWN, UNCOVERED, DISPUTED = range(5)
"""Unknown is a mode that was looked for without a verdict. Only a trace's can be disputed."""

_RULES = {
    "majority": f"CASE sign({{yes}} - {{no}}) WHEN 1 THEN {PRESENT} WHEN -1 THEN {ABSENT} ELSE {DISPUTED} END",
    "any": f"if({{yes}} > 0, {PRESENT}, {ABSENT})",
    "all": f"if({{no}} = 0, {PRESENT}, {ABSENT})",
}
_PARTS = {
    "labels": {
        **dict.fromkeys(("label_id", "mode_id"), "VARCHAR"),
        **dict.fromkeys(("start_turn", "start_offset", "end_turn", "end_offset"), "INTEGER"),
        **dict.fromkeys(("agent", "quote", "note", "origin", "related_turns", "support", "updated_at"), "VARCHAR"),
        "score": "DOUBLE",
    },
    "attributions": {"rank": "INTEGER", "agent": "VARCHAR", "turn": "INTEGER", "reason": "VARCHAR", "score": "DOUBLE"},
}
"""What a review's `before_reveal` holds of each table."""


def _any_text(text: str) -> str:
    return f"decode(from_hex('{text.encode(errors='replace').hex()}'))"


@dataclass(frozen=True)
class Terms:
    """Whose reviews are counted, and how. See `Selection`."""

    round: str | None = None
    source: str | None = None
    annotator: str | None = None
    version: str | None = None
    rule: str = "majority"
    before_reveal: bool = False


@dataclass(frozen=True)
class Rule:
    codebook: Codebook
    terms: Terms
    superseded: tuple[str, ...] = ()
    """Versions of judges, each as `judge#version`, whose answers are left out."""

    def each(self, sql: Callable[[int], str] | str, between: str = ", ", *, initial: str = "") -> str:
        """The expression for every mode's column in turn, which stands for `@`."""
        places = range(len(self.codebook.modes))
        parts = ((sql if isinstance(sql, str) else sql(place)).replace("@", f"m{place}") for place in places)
        return between.join(filter(None, [initial, *parts]))

    @property
    def entries(self) -> str:
        """Each mode id's place among the codebook's `entry`s, and today's `code` and `place` of what it counts for."""
        codebook = self.codebook
        places = {mode.id: place for place, mode in enumerate(codebook.modes)}
        rows = [
            f"({literal(mode.id)}, {entry}, {literal(now.code)}, {places.get(now.id, -1)})"
            for entry, mode in enumerate(codebook.entries)
            for now in [codebook.current(mode.id)]
        ]
        return f"(VALUES {', '.join(rows)}) AS entries(mode_id, entry, code, place)"

    def reviews(self, where: str = "true") -> str:
        """The stored reviews that the terms ask for, as they stand or as they stood before a reveal."""
        who = JUDGE_SQL if is_judge(self.terms.annotator) else "annotator"
        for term, column in {"round": "round", "source": "source", "annotator": who, "version": VERSION_SQL}.items():
            if (wanted := getattr(self.terms, term)) is not None:
                where += f" AND {column} = {_any_text(wanted)}"
        if self.superseded:
            where += f" AND {JUDGE_SQL} || '#' || {VERSION_SQL} NOT IN ({', '.join(map(_any_text, self.superseded))})"
        changed = ("status", "modes_covered", "unsure", "outcome") if self.terms.before_reveal else ()
        earlier = (
            f"if(before_reveal = '', {name}, nullif(before_reveal, '') ->> '{name}') AS {name}" for name in changed
        )
        replaced = f"REPLACE ({', '.join(earlier)})" if changed else ""
        return f"(SELECT * {replaced}, status = 'finished' AS is_finished_now FROM reviews WHERE {where})"

    def parts(self, table: str, where: str = "true") -> str:
        """The rows of `labels` or `attributions`, at the same moment as `reviews`."""
        if not self.terms.before_reveal:
            return f"(FROM {table} WHERE {where})"
        changed = f"FROM reviews WHERE {where} AND before_reveal <> ''"
        shape = ", ".join(f'"{name}": "{kind}"' for name, kind in _PARTS[table].items())
        earlier = f"from_json(nullif(before_reveal, '') -> '{table}', '[{{{shape}}}]')"
        return f"""(FROM {table} WHERE {where} AND review_id NOT IN (SELECT review_id {changed})
            UNION ALL BY NAME SELECT trace_key, review_id, unnest({earlier}, recursive := true) {changed})"""

    def states(self, traces: str, visible: str) -> str:
        """A row for each review. `counted` says whether the verdicts rest on it, and `labelled` has a bit an entry.

        A merge says that two modes are one failure. So whoever looked for either has looked for it, and it is present
        if one of its parts is, whatever doubt there is about another. The latest adjudicated review decides the modes
        that it covers, and each other annotator's latest is a vote.
        """
        ids, last = list(self.codebook.by_id), len(self.codebook.entries) - 1
        bits, none = f"bitstring_agg(entry, 0, {last})", f"bitstring('0', {last + 1})"

        def state(place: int) -> str:
            parts = self.codebook.parts(self.codebook.modes[place].id)

            def some(mask: str) -> str:
                return " OR ".join(f"get_bit({mask}, {ids.index(part)}) = 1" for part in parts)

            return f"""CASE WHEN NOT ({some("covered")}) THEN {UNCOVERED} WHEN awaits_labels THEN {UNKNOWN}
                WHEN {some("sure")} THEN {PRESENT} WHEN {some("doubted")} THEN {UNKNOWN} ELSE {ABSENT}
                END::TINYINT AS @"""

        def awaited(flag: str) -> str:
            return f"coalesce((awaited ->> 'version') = updated_at AND (awaited ->> '{flag}') = 'true', false)"

        may_count = "status = 'finished'"
        if self.terms.source is None and self.terms.annotator is None:
            may_count += f" AND source NOT IN {MACHINE_SOURCES}"
        has_a_say = self.each(f"(own.@ < {UNKNOWN} AND final.@ = {UNCOVERED})", " OR ", initial="final.source IS NULL")
        return f"""
            WITH seen AS NOT MATERIALIZED (
                SELECT *, if(contains(details, '"{AWAITED}":'), details ->> '{AWAITED}', NULL) AS awaited
                FROM {self.reviews(f"{traces} AND {visible}")}),
            entries AS (FROM {self.entries}),
            masks AS (
                SELECT ids, {bits} AS mask FROM (
                    SELECT ids, unnest(string_split(ids, ' ')) AS mode_id
                    FROM (SELECT modes_covered AS ids FROM seen UNION SELECT unsure FROM seen))
                JOIN entries USING (mode_id) GROUP BY ids),
            tagged AS (
                SELECT review_id, {bits} AS mask FROM {self.parts("labels", traces)} JOIN entries USING (mode_id)
                GROUP BY review_id),
            masked AS (
                SELECT trace_key, review_id, annotator, source, round, status, is_finished_now, finished_at, outcome,
                    credit, has_spans, {awaited("verdicts")} AS awaits_labels, {awaited("alone")} AS came_alone,
                    coalesce(tagged.mask, {none}) AS labelled, coalesce(looked.mask, {none}) AS covered,
                    coalesce(doubts.mask, {none}) AS doubted, labelled & ~doubted AS sure, {may_count} AS may_count
                FROM seen LEFT JOIN tagged USING (review_id)
                LEFT JOIN masks looked ON looked.ids = modes_covered LEFT JOIN masks doubts ON doubts.ids = unsure),
            stated AS (
                SELECT {self.each(state, initial="* EXCLUDE (covered, doubted, sure, may_count)")},
                    may_count AND 1 = row_number() OVER (
                        PARTITION BY trace_key, may_count, source, if(source = 'adjudicated', '', annotator)
                        ORDER BY finished_at DESC, round DESC, annotator DESC) AS is_latest
                FROM masked)
            SELECT own.* EXCLUDE (is_latest), own.is_latest AND (own.source = 'adjudicated' OR {has_a_say}) AS counted
            FROM stated own LEFT JOIN (FROM stated WHERE is_latest AND source = 'adjudicated') final USING (trace_key)
        """

    def verdicts(self, states: str, traces: str) -> str:
        """A row for each trace with a review that counts, from a table of `states`."""
        rule = _RULES[self.terms.rule].format(yes=f"count_if(@ = {PRESENT})", no=f"count_if(@ = {ABSENT})")
        ruling = f"min(if(source = 'adjudicated', @, {UNCOVERED}))"
        verdict = f"""CASE WHEN {ruling} < {UNKNOWN} THEN {ruling}
            WHEN {ruling} = {UNCOVERED} AND min(@) < {UNKNOWN} THEN {rule}
            WHEN bool_or(@ < {UNCOVERED} AND NOT awaits_labels) THEN {UNKNOWN} ELSE {UNCOVERED} END::TINYINT AS @"""
        return f"SELECT {self.each(verdict, initial='trace_key')} FROM {states} WHERE counted AND {traces} GROUP BY 1"
