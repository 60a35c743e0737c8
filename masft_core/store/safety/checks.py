"""What must hold inside each database and between the two. Each fault is a sentence."""

from collections.abc import Sequence
from typing import Any

from masft_core.codebook import parse_codebook
from masft_core.errors import MasftError
from masft_core.model import Span
from masft_core.store.content import blocks, fingerprints
from masft_core.store.database import DamageError, Database, Reader, key_filter

TRACES_AT_ONCE = 100

_UNIQUE = (
    ("traces", "trace_id"),
    ("traces", "trace_key"),
    ("reviews", "review_id"),
    ("labels", "review_id, label_id"),
    ("codebooks", "version"),
    ("open_codes", "mode_id"),
    ("rounds", "name"),
    ("invitations", "invitation_id"),
    ("settings", "key"),
    ("label_imports", "number"),
    ("former_ids", "former_id"),
)
_BELONGS = (
    ("reviews", "traces", "trace_key", "review_id"),
    ("labels", "reviews", "trace_key, review_id", "label_id"),
    ("attributions", "reviews", "trace_key, review_id", "review_id"),
    ("provenance", "traces", "trace_key", "source_file"),
    ("assignments", "traces", "trace_key", "round"),
    ("label_import_changes", "traces", "trace_key", "number"),
    ("former_ids", "traces", "trace_key", "former_id"),
    ("assignments", "rounds", "round", "round"),
)


def read_through(database: Database) -> None:
    """Decode every value, which makes DuckDB verify the checksum of every block in use."""
    for table in database.tables():
        name = table.replace('"', '""')
        database.rows(f'SELECT max(hash(COLUMNS(*))) FROM "{name}"')


def require_tables(database: Database, expected: set[str]) -> None:
    if lacking := expected - set(database.tables()):
        raise DamageError(database.path, f"It lacks these tables: {', '.join(sorted(lacking))}.")


def _fault(what: str, examples: Sequence[Any]) -> list[str]:
    shown = ", ".join(map(str, examples[:3])) + (", …" if len(examples) > 3 else "")
    return [f"{what}: {len(examples):,} ({shown})."] if examples else []


def _column(db: Reader, sql: str) -> list[Any]:
    return [row[-1] for row in db.rows(sql)]


def label_faults(labels: Reader) -> list[str]:
    faults = []
    for table, columns in _UNIQUE:
        repeated = _column(labels, f"SELECT {columns} FROM {table} GROUP BY ALL HAVING count(*) > 1 ORDER BY ALL")
        faults += _fault(f"Ids that occur more than once in {table}", repeated)
    for table, owner, columns, shown in _BELONGS:
        owners = "(SELECT name AS round FROM rounds)" if owner == "rounds" else owner
        strays = _column(labels, f"SELECT {shown} FROM {table} ANTI JOIN {owners} USING ({columns}) ORDER BY 1")
        faults += _fault(f"{table.capitalize()} whose {owner[:-1]} is missing", strays)
    body = labels.value("SELECT body FROM codebooks ORDER BY version DESC LIMIT 1")
    try:
        known = set(parse_codebook(body, "The stored codebook").by_id) if body else set()
    except MasftError as error:
        return [*faults, str(error)]
    used = _column(labels, "SELECT mode_id FROM labels EXCEPT SELECT mode_id FROM open_codes ORDER BY 1")
    return faults + _fault("Modes that labels use and the codebook lacks", [m for m in used if m not in known])


def content_faults(content: Reader) -> list[str]:
    repeated = _column(content, "SELECT trace_key FROM contents GROUP BY 1 HAVING count(*) > 1 ORDER BY 1")
    broken = _column(
        content,
        """
        WITH written AS (SELECT trace_key, first_turn FROM blocks),
        found AS (
            SELECT t.trace_key, count(*) AS n, count(DISTINCT t.turn) AS different, min(t.turn) AS low,
                max(t.turn) AS high, count(w.first_turn) AS with_text
            FROM turns t LEFT JOIN written w ON w.trace_key = t.trace_key AND w.first_turn = t.block
            GROUP BY 1)
        SELECT trace_id FROM contents LEFT JOIN found USING (trace_key)
        WHERE NOT coalesce([n, different, with_text, low, high + 1] = [n_turns, n_turns, n_turns, 0, n_turns]
            AND n IS NOT NULL, false) AND (n IS NOT NULL OR n_turns > 0) ORDER BY trace_key
        """,
    )
    astray = _column(
        content,
        """
        SELECT DISTINCT trace_id FROM contents JOIN (
            SELECT trace_key, first_turn AS low, last_turn AS high FROM parts
            UNION ALL SELECT trace_key, turn, coalesce(result_turn, turn) FROM calls
            UNION ALL SELECT trace_key, turn, turn FROM usage) USING (trace_key)
        WHERE NOT (0 <= low AND low <= high AND high < n_turns) ORDER BY 1
        """,
    )
    return [
        *_fault("Transcripts stored more than once", repeated),
        *_fault("Traces that lack some turns", broken),
        *_fault("Traces whose structure does not fit their turns", astray),
    ]


def keys_without_content(labels: Reader, content: Reader) -> list[int]:
    """Traces that are listed and have no transcript. Quick when there are none."""
    summary = "SELECT count(*), sum(hash(trace_key)) FROM "
    if labels.rows(summary + "traces") == content.rows(summary + "contents"):
        return []
    listed = _column(labels, "SELECT trace_key FROM traces WHERE deleted_at IS NULL ORDER BY 1")
    stored = set(_column(content, "SELECT trace_key FROM contents"))
    return [key for key in listed if key not in stored]


def files_to_import(labels: Reader, keys: Sequence[int] | None) -> list[tuple[str, str]]:
    """(file, run key) for the files that these traces, or all, first came from."""
    return labels.rows(
        f"""SELECT DISTINCT arg_min(p.source_file, imported_at), arg_min(run_key, imported_at)
        FROM provenance p JOIN traces USING (trace_key) WHERE deleted_at IS NULL AND {key_filter(keys)}
        GROUP BY trace_key ORDER BY 2, 1"""
    )


def mismatched_keys(labels: Reader, content: Reader) -> list[str]:
    """The ids of traces whose key leads to another trace's transcript, or to another version of their turns."""
    stored = dict(content.rows("SELECT trace_key, trace_id FROM contents"))
    listed = labels.rows("SELECT trace_key, trace_id, cut FROM traces")
    versions = fingerprints.read(content, [key for key, _, version in listed if version])
    return [
        trace_id
        for key, trace_id, version in listed
        if (stored.get(key, trace_id), versions.get(key, version)) != (trace_id, version)
    ]


def quote_faults(labels: Reader, content: Reader) -> list[str]:
    """Labels whose span no longer gives their quote. The content must have passed its own checks."""
    stored = set(_column(content, "SELECT trace_key FROM contents"))
    tagged = _column(labels, "SELECT DISTINCT trace_key FROM labels WHERE start_turn IS NOT NULL ORDER BY 1")
    keys, wrong = [key for key in tagged if key in stored], []
    for start in range(0, len(keys), TRACES_AT_ONCE):
        where = key_filter(keys[start : start + TRACES_AT_ONCE])
        texts = blocks.read(content, keys[start : start + TRACES_AT_ONCE])
        for key, turn, same_as in content.rows(
            f"SELECT trace_key, turn, same_as FROM turns WHERE {where} AND same_as IS NOT NULL"
        ):
            texts[key][turn] = texts[key][same_as]
        for key, label_id, quote, *place in labels.rows(
            "SELECT trace_key, label_id, quote, start_turn, start_offset, end_turn, end_offset FROM labels "
            f"WHERE {where} AND start_turn IS NOT NULL ORDER BY ALL"
        ):
            span = Span(*place)
            if None in place or not span.fits(texts[key]) or span.quote(texts[key]) != quote:
                wrong.append(label_id)
    return _fault("Labels whose quote is not the text of their span", wrong)


def counts(labels: Reader) -> tuple[int, int, int]:
    """Traces, reviews and labels, leaving out deleted traces."""
    live = "WHERE trace_key IN (SELECT trace_key FROM traces WHERE deleted_at IS NULL)"
    parts = (f"(SELECT count(*) FROM {table} {live})" for table in ("traces", "reviews", "labels"))
    return labels.rows("SELECT " + ", ".join(parts))[0]
