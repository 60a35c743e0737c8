"""The tables of both files, as ordered lists of migrations. A released migration is never edited.

There are no foreign keys or indexes. The one write lock keeps ids unique, `masft check` verifies them, and a
filter on the integer `trace_key` is as quick as an index. Times are ISO 8601 text in UTC.
"""

from collections.abc import Callable

from masft_core.store import first_rounds
from masft_core.store.content import signals, structures
from masft_core.store.database import Transaction

Migration = Callable[[Transaction], None]


def create_content(tx: Transaction) -> None:
    tx.execute("""
        -- Files as they were imported, compressed with zstd and then cut into parts.
        CREATE TABLE sources (
            source_id VARCHAR NOT NULL, part INTEGER NOT NULL, content BLOB NOT NULL USING COMPRESSION uncompressed);
        CREATE TABLE contents (trace_key BIGINT NOT NULL, trace_id VARCHAR NOT NULL, n_turns INTEGER NOT NULL);
        -- `same_as` is the first turn of the trace with the same text, unless it is this one. `block` is the
        -- `first_turn` of the block that holds that text.
        CREATE TABLE turns (
            trace_key BIGINT NOT NULL, turn INTEGER NOT NULL, source_step INTEGER, speaker VARCHAR NOT NULL,
            recipient VARCHAR, kind VARCHAR NOT NULL, "time" VARCHAR, end_time VARCHAR, n_chars INTEGER NOT NULL,
            same_as INTEGER, block INTEGER NOT NULL);
        -- See blocks.py and signatures.py.
        CREATE TABLE blocks (
            trace_key BIGINT NOT NULL, first_turn INTEGER NOT NULL,
            signature BIT NOT NULL USING COMPRESSION uncompressed, body BLOB NOT NULL USING COMPRESSION uncompressed);
        CREATE TABLE reference_data (
            trace_key BIGINT NOT NULL, title VARCHAR NOT NULL, text VARCHAR NOT NULL USING COMPRESSION zstd);
    """)


def create_labels(tx: Transaction) -> None:
    tx.execute("""
        -- A row here makes a trace's content visible.
        CREATE TABLE traces (
            trace_key BIGINT NOT NULL, trace_id VARCHAR NOT NULL, name VARCHAR NOT NULL, system VARCHAR NOT NULL,
            outcome VARCHAR NOT NULL, task VARCHAR NOT NULL, meta VARCHAR NOT NULL, n_turns INTEGER NOT NULL,
            n_chars BIGINT NOT NULL, source_file VARCHAR NOT NULL, deleted_at VARCHAR);
        CREATE TABLE provenance (
            trace_key BIGINT NOT NULL, source_file VARCHAR NOT NULL, source_id VARCHAR NOT NULL,
            format VARCHAR NOT NULL, run_key VARCHAR NOT NULL, imported_at VARCHAR NOT NULL);
        -- `modes_covered` and `unsure` are mode ids with spaces between. `before_reveal` is the review as it
        -- stood at the reveal, as JSON, and is set by the first change after it.
        CREATE TABLE reviews (
            trace_key BIGINT NOT NULL, review_id VARCHAR NOT NULL, annotator VARCHAR NOT NULL, source VARCHAR NOT NULL,
            round VARCHAR NOT NULL, status VARCHAR NOT NULL, codebook VARCHAR NOT NULL, modes_covered VARCHAR NOT NULL,
            unsure VARCHAR NOT NULL, has_spans BOOLEAN NOT NULL, outcome VARCHAR, memo VARCHAR NOT NULL,
            credit VARCHAR NOT NULL, details VARCHAR NOT NULL, updated_at VARCHAR NOT NULL,
            finished_at VARCHAR NOT NULL, revealed_at VARCHAR NOT NULL, before_reveal VARCHAR NOT NULL);
        CREATE TABLE labels (
            trace_key BIGINT NOT NULL, review_id VARCHAR NOT NULL, label_id VARCHAR NOT NULL, mode_id VARCHAR NOT NULL,
            start_turn INTEGER, start_offset INTEGER, end_turn INTEGER, end_offset INTEGER, agent VARCHAR,
            quote VARCHAR, note VARCHAR NOT NULL, origin VARCHAR NOT NULL, related_turns VARCHAR NOT NULL,
            score DOUBLE, support VARCHAR NOT NULL, updated_at VARCHAR NOT NULL);
        CREATE TABLE tombstones (
            trace_key BIGINT NOT NULL, review_id VARCHAR NOT NULL, label_id VARCHAR NOT NULL,
            deleted_at VARCHAR NOT NULL);
        CREATE TABLE attributions (
            trace_key BIGINT NOT NULL, review_id VARCHAR NOT NULL, rank INTEGER NOT NULL, agent VARCHAR, turn INTEGER,
            reason VARCHAR NOT NULL, score DOUBLE);
        CREATE TABLE reveals (
            trace_key BIGINT NOT NULL, annotator VARCHAR NOT NULL, round VARCHAR NOT NULL,
            revealed_at VARCHAR NOT NULL);
        -- Append-only. `trace_key` is 0 where an event concerns no single trace.
        CREATE TABLE history (
            trace_key BIGINT NOT NULL, op_id VARCHAR NOT NULL, made_at VARCHAR NOT NULL, actor VARCHAR NOT NULL,
            action VARCHAR NOT NULL, details VARCHAR NOT NULL);

        CREATE TABLE codebooks (
            version INTEGER NOT NULL, body VARCHAR NOT NULL, created_at VARCHAR NOT NULL, author VARCHAR NOT NULL,
            summary VARCHAR NOT NULL);
        CREATE TABLE open_codes (
            mode_id VARCHAR NOT NULL, code VARCHAR NOT NULL, name VARCHAR NOT NULL, created_at VARCHAR NOT NULL,
            author VARCHAR NOT NULL);
        -- A definition that an adjudicator says needs work.
        CREATE TABLE flags (
            flag_id VARCHAR NOT NULL, mode_id VARCHAR NOT NULL, trace_key BIGINT, note VARCHAR NOT NULL,
            author VARCHAR NOT NULL, created_at VARCHAR NOT NULL, resolved_at VARCHAR);

        -- `design` is JSON: how the sample was drawn.
        CREATE TABLE rounds (
            name VARCHAR NOT NULL, created_at VARCHAR NOT NULL, ended_at VARCHAR, allow_suggestions BOOLEAN NOT NULL,
            design VARCHAR NOT NULL);
        CREATE TABLE assignments (
            round VARCHAR NOT NULL, trace_key BIGINT NOT NULL, annotator VARCHAR NOT NULL, position INTEGER NOT NULL);
        -- What somebody made of a machine's suggestion or, in adjudication, of another person's label.
        CREATE TABLE suggestion_decisions (
            trace_key BIGINT NOT NULL, review_id VARCHAR NOT NULL, suggestion_id VARCHAR NOT NULL,
            decision VARCHAR NOT NULL, reason VARCHAR NOT NULL, decided_at VARCHAR NOT NULL);

        CREATE TABLE invitations (
            invitation_id VARCHAR NOT NULL, name VARCHAR NOT NULL, role VARCHAR NOT NULL, token_hash VARCHAR NOT NULL,
            created_at VARCHAR NOT NULL, created_by VARCHAR NOT NULL, last_used_at VARCHAR, revoked_at VARCHAR);
        CREATE TABLE sign_ins (
            invitation_id VARCHAR NOT NULL, token_hash VARCHAR NOT NULL, created_at VARCHAR NOT NULL);
        CREATE TABLE settings (key VARCHAR NOT NULL, value VARCHAR NOT NULL);
    """)


def extend_content(tx: Transaction) -> None:
    tx.execute("""
        -- The generation of the readers that cut the trace.
        ALTER TABLE contents ADD COLUMN readers INTEGER DEFAULT 1;
        -- See structures.py. `position` orders the rows of a trace.
        CREATE TABLE parts (
            trace_key BIGINT NOT NULL, position INTEGER NOT NULL, kind VARCHAR NOT NULL, name VARCHAR NOT NULL,
            first_turn INTEGER NOT NULL, last_turn INTEGER NOT NULL);
        CREATE TABLE calls (
            trace_key BIGINT NOT NULL, position INTEGER NOT NULL, turn INTEGER NOT NULL, agent VARCHAR NOT NULL,
            tool VARCHAR NOT NULL, arguments VARCHAR NOT NULL USING COMPRESSION zstd, result_turn INTEGER,
            error BOOLEAN);
        CREATE TABLE usage (
            trace_key BIGINT NOT NULL, position INTEGER NOT NULL, turn INTEGER NOT NULL, input_tokens BIGINT,
            output_tokens BIGINT);
        -- Text of the source that is in no turn. `place` is the path of keys under which the file has it.
        CREATE TABLE leftovers (
            trace_key BIGINT NOT NULL, place VARCHAR NOT NULL, text VARCHAR NOT NULL USING COMPRESSION zstd);
        -- Spans that an exporter has sent, until they are in a trace. See live_batches.py.
        CREATE TABLE live_batches (
            run VARCHAR NOT NULL, source_id VARCHAR NOT NULL, received_at DOUBLE NOT NULL, has_root BOOLEAN NOT NULL,
            tried BOOLEAN NOT NULL, size BIGINT NOT NULL, body BLOB NOT NULL USING COMPRESSION uncompressed);
        CREATE TABLE expected_actions (
            trace_key BIGINT NOT NULL, position INTEGER NOT NULL, tool VARCHAR NOT NULL, arguments VARCHAR NOT NULL);
    """)
    structures.derive(tx)


def extend_labels(tx: Transaction) -> None:
    tx.execute("""
        -- JSON: the format, turn pattern, encoding and mapping that the user chose. NULL where it was not recorded.
        ALTER TABLE provenance ADD COLUMN read_with VARCHAR;
        -- See project/review/field_times.py. What a review holds so far is taken to be as old as the review.
        ALTER TABLE reviews ADD COLUMN changed_at VARCHAR DEFAULT '{}';
        UPDATE reviews SET changed_at = '{' || concat_ws(',',
            if(review_id IN (SELECT review_id FROM attributions),
                printf('"attributions":"%1$s/%1$s"', updated_at), NULL),
            if(credit <> '', printf('"credit":"%1$s/%1$s"', updated_at), NULL),
            if(details <> '{}', printf('"details":"%1$s/%1$s"', updated_at), NULL),
            if(memo <> '', printf('"memo":"%1$s/%1$s"', updated_at), NULL),
            if(outcome IS NOT NULL, printf('"outcome":"%1$s/%1$s"', updated_at), NULL),
            if(status = 'finished', printf('"status":"%1$s/%1$s"', finished_at), NULL),
            if(status = 'skipped', printf('"status":"/%s"', updated_at), NULL),
            if(unsure <> '', printf('"unsure":"%1$s/%1$s"', updated_at), NULL)) || '}';
        ALTER TABLE rounds ADD COLUMN hide_reference BOOLEAN DEFAULT false;
        -- The traces that a round was drawn from.
        CREATE TABLE populations (round VARCHAR NOT NULL, trace_key BIGINT NOT NULL, stratum VARCHAR NOT NULL);
        -- A source file gave a trace another outcome than it has or, if `settled`, a lead set it.
        CREATE TABLE outcome_conflicts (trace_key BIGINT NOT NULL, settled BOOLEAN NOT NULL);
        -- `files` is JSON: where each file was, and how its columns were read.
        CREATE TABLE label_imports (
            number INTEGER NOT NULL, made_at VARCHAR NOT NULL, author VARCHAR NOT NULL, files VARCHAR NOT NULL,
            open_codes VARCHAR NOT NULL, n_changed INTEGER NOT NULL, undone_at VARCHAR);
        -- What an import changed on one trace, before and after, as JSON compressed with zstd.
        CREATE TABLE label_import_changes (
            number INTEGER NOT NULL, trace_key BIGINT NOT NULL, body BLOB NOT NULL USING COMPRESSION uncompressed);
        -- See `TraceRow` and rereads.py.
        ALTER TABLE traces ADD COLUMN cut VARCHAR DEFAULT '';
        ALTER TABLE traces ADD COLUMN position BIGINT;
        CREATE TABLE former_ids (trace_key BIGINT NOT NULL, former_id VARCHAR NOT NULL);
        CREATE TABLE former_cuts (
            trace_id VARCHAR NOT NULL, cut VARCHAR NOT NULL, fingerprint VARCHAR NOT NULL, n_turns INTEGER NOT NULL,
            readers INTEGER NOT NULL, is_piece BOOLEAN NOT NULL, ended_at VARCHAR NOT NULL);
        CREATE TABLE reread_marks (trace_key BIGINT NOT NULL, due BOOLEAN NOT NULL, readers INTEGER NOT NULL);
    """)


def extend_content_again(tx: Transaction) -> None:
    structures.derive_executed_calls(tx)
    tx.execute("""
        -- Each occurrence of an error, or of a departure from the expected actions. See signals.py.
        CREATE TABLE signals (
            trace_key BIGINT NOT NULL, signal VARCHAR NOT NULL, tool VARCHAR NOT NULL, agent VARCHAR NOT NULL,
            turn INTEGER NOT NULL);
    """)
    signals.derive(tx)


def extend_labels_again(tx: Transaction) -> None:
    first_rounds.record_populations(tx)
    tx.execute("""
        -- What an import stated about a trace, as JSON. See statements.py.
        CREATE TABLE statements (trace_key BIGINT NOT NULL, transcript_id VARCHAR NOT NULL, body VARCHAR NOT NULL);
        -- A code that came from a file with verdicts stays out of the totals of failures, so that none of them moves.
        ALTER TABLE open_codes ADD COLUMN failure BOOLEAN DEFAULT false;
        UPDATE open_codes SET failure = true
        WHERE mode_id NOT IN (SELECT unnest(string_split(modes_covered, ' ')) FROM reviews);
    """)


# A file's format version is the number of its migrations that have run.
CONTENT_MIGRATIONS: list[Migration] = [create_content, extend_content, extend_content_again]
LABEL_MIGRATIONS: list[Migration] = [create_labels, extend_labels, extend_labels_again]
