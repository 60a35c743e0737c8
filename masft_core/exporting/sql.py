"""A user's own SQL, over copies of the public tables. They are exports, so they hold what that person may see."""

import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from masft_core.access.selection import EVERYTHING
from masft_core.errors import MasftError
from masft_core.exporting.masked_tables import export_with
from masft_core.exporting.table_files import replacing, write_table
from masft_core.exporting.tables import export_table
from masft_core.formats.files.decoding import without_surrogates
from masft_core.masking.masker import Masker
from masft_core.runtime.operations import Context, Session, operation
from masft_core.store.sql import running
from masft_core.store.sql.running import Limits
from masft_core.tables import TABLES, schema_of

EXAMPLES = {
    "How common is each mode in each system?": """
SELECT system, mode, count(verdict) AS n, round(avg(verdict), 3) AS share
FROM verdicts JOIN traces USING (trace_id)
GROUP BY ALL HAVING n > 0 ORDER BY share DESC, system, mode""",
    "Which tools fail most often?": """
SELECT tool, count(*) AS calls, count_if(error) AS failed
FROM calls GROUP BY tool ORDER BY failed DESC, tool""",
    "Where did a successful run meet an error?": """
SELECT trace_id, result_turn AS turn, name, tool
FROM calls JOIN traces USING (trace_id)
WHERE error AND outcome = 'success' ORDER BY name, turn""",
    "Which failed runs has nobody reviewed?": """
SELECT trace_id, name, system, n_turns FROM traces
WHERE outcome = 'failure' AND trace_id NOT IN (SELECT trace_id FROM matrix WHERE source = 'human')
ORDER BY n_turns, name""",
    "What was said at each decisive turn?": """
SELECT trace_id, turn, speaker, reason, left(text, 200) AS text
FROM attributions JOIN turns USING (trace_id, turn)
WHERE rank = 1 AND source = 'human' ORDER BY trace_id, turn""",
}
_at_once = threading.Semaphore(2)


@dataclass(frozen=True)
class SqlResult:
    table: pa.Table
    notes: list[str]
    """What the tables that it read leave out."""


@operation()
def data_version(ctx: Context) -> tuple[int, ...]:
    """It changes with every write to the project, after which an earlier answer may no longer hold."""
    labels, content = ctx.store.labels, ctx.store.content
    return *labels.revision(*labels.tables()), *content.revision(*content.tables())


def run_query(session: Session, query: str, limits: Limits | None = None, masker: Masker | None = None) -> SqlResult:
    """The tables are masked before the query runs, since it could change a secret past recognition."""
    limits = limits or Limits()
    if limits.seconds <= 0 or limits.rows < 1:
        raise MasftError("The limits on time and rows must be above 0.")
    query = without_surrogates(query).lstrip("\ufeff").replace("\0", " ")
    with _at_once, tempfile.TemporaryDirectory(prefix="masft-sql-") as scratch:
        files, notes = {name: Path(scratch, f"{name}.parquet") for name in running.tables_in(query, TABLES)}, []
        for name, path in files.items():
            export = export_with(session, name, EVERYTHING, masker) if masker else export_table(session, name)
            with replacing(path) as file:
                write_table(export.parts, "parquet", file)
            notes += [f"{name}: {note}" for note in export.notes]
        others = {name: schema_of(name) for name in TABLES if name not in files}
        return SqlResult(running.run(query, files, others, limits, Path(scratch)), notes)
