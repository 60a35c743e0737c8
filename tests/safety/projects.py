"""A small labelled project, and ways to damage it and to see what is left."""

import json
from pathlib import Path

from masft_core.exporting.tables import export_table
from masft_core.importing.traces.files import import_traces
from masft_core.runtime.session import FolderSession
from masft_core.store.database import Database
from tests.support import apply, label_change

TEXT = "The plan has {} steps, and nobody checked the last 🙂"
SPAN, QUOTE = (1, 4, 1, 8), "plan"


def write_traces(folder, numbers, n_turns=4):
    """A chat log for each number."""
    folder.mkdir(exist_ok=True)
    for number in numbers:
        messages = [
            {"role": "assistant", "name": f"agent-{turn % 2}", "content": TEXT.format(f"{number}.{turn}")}
            for turn in range(n_turns)
        ]
        (folder / f"run-{number:04}.json").write_text(json.dumps(messages), "utf-8")
    return folder


def import_folder(session, folder):
    return [row.trace_id for row in import_traces(session, [folder]).rows]


def tag(session, trace_id, times=1):
    """Each label is a save of its own."""
    for _ in range(times):
        apply(session, label_change(trace_id, "FM-1.3", SPAN, QUOTE))


def rows(session, table):
    return [row for part in export_table(session, table).parts for row in part.to_pylist()]


def exported(folder, tables=("traces", "turns", "reviews", "labels")):
    with FolderSession(folder) as session:
        return {table: rows(session, table) for table in tables}


def bytes_of(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file() and path.name != "project.lock"]
    return {path.relative_to(folder): path.read_bytes() for path in files}


def tamper(path, sql):
    with Database(path) as database, database.transaction() as tx:
        tx.execute(sql)


def spoil_table(path, table):
    """Change one byte of a block that holds a table's rows, so that the file still opens."""
    with Database(path, mode="read") as database:
        block = database.value(f"SELECT max(block_id) FROM pragma_storage_info('{table}')")
    flip(path, 3 * 4096 + block * 262144 + 100)


def flip(path, position):
    with path.open("r+b") as file:
        file.seek(position)
        byte = file.read(1)[0]
        file.seek(position)
        file.write(bytes([byte ^ 0xFF]))


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "no bytes": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:20_000]),
    "one bad byte": lambda path: spoil_table(path, "labels" if path.stem == "labels" else "blocks"),
}
