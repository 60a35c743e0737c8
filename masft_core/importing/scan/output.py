"""A scan's output folder. Its `batches/` holds the rows of each batch of files, by which a scan resumes."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress

from masft_core.formats.files.locations import Located, file_system, is_url, reaching
from masft_core.importing.scan.reading import SCHEMAS, Rows
from masft_core.importing.scan.values import Orders
from masft_core.store.scans import ScanRows, scan_rows

BATCH_BYTES, BATCH_FILES = 8_000_000, 250


class Batches:
    """The files to read, cut into batches. The lists wait on disk."""

    def __init__(self, files: Iterable[Located], orders: Orders) -> None:
        self._file, self._orders = tempfile.TemporaryFile(), repr(orders).encode()  # noqa: SIM115
        self._offsets: list[int] = []
        self.sizes: list[int] = []
        batch: list[Located] = []
        size = 0
        for file in files:
            if batch and (len(batch) == BATCH_FILES or size + file.size > BATCH_BYTES):
                self._add(batch, size)
                batch, size = [], 0
            batch.append(file)
            size += file.size + 1
        self._add(batch, size)

    def _add(self, batch: list[Located], size: int) -> None:
        self._offsets.append(self._file.tell())
        self.sizes.append(size)
        self._file.write(json.dumps(batch).encode() + b"\n")

    def _line(self, number: int) -> bytes:
        self._file.seek(self._offsets[number])
        return self._file.readline()

    def files(self, numbers: Sequence[int]) -> list[Located]:
        return [Located(*file) for number in numbers for file in json.loads(self._line(number))]

    def name(self, numbers: Sequence[int]) -> str:
        """Follows from all that the rows depend on."""
        digest = hashlib.sha256(self._orders + b"".join(map(self._line, numbers))).hexdigest()
        return f"{numbers[0]:07}-{digest[:20]}"

    def close(self) -> None:
        self._file.close()


class Output:
    def __init__(self, place: str) -> None:
        self._place, (self._system, self.root) = place, file_system(place)
        self._is_remote = is_url(place) and "file" not in self._system.protocol
        with reaching(place):
            for folder in ("batches", "traces", "labels"):
                self._system.makedirs(f"{self.root}/{folder}", exist_ok=True)
            self.done = {name.removesuffix(".done") for name in self._listed() if name.endswith(".done")}

    def _listed(self) -> Iterator[str]:
        with suppress(FileNotFoundError):
            yield from (path.rpartition("/")[2] for path in self._system.ls(f"{self.root}/batches", detail=False))

    def holds(self, file: Located) -> bool:
        ours = (
            f"{self.root}/{name}"
            for name in ("batches/", "traces/traces.parquet", "labels/labels.parquet", "files.parquet")
        )
        return file.path.replace("\\", "/").startswith(tuple(ours))

    def put(self, name: str, rows: Rows) -> None:
        """The mark comes last, so a batch that a kill cut short is read again."""
        files = {f"{table}.parquet": content for table, content in rows.tables.items()} | (
            {"done": b""} if rows.is_final else {}
        )
        with reaching(self._place):
            for ending, content in files.items():
                self._system.pipe_file(f"{self.root}/batches/{name}.{ending}", content)

    def _for_sql(self, path: str) -> str:
        return self._system.unstrip_protocol(f"{self.root}/{path}") if self._is_remote else f"{self.root}/{path}"

    def rows(self, names: Sequence[str]) -> AbstractContextManager[ScanRows]:
        files = {table: [self._for_sql(f"batches/{name}.{table}.parquet") for name in names] for table in SCHEMAS}
        return scan_rows(files, self._system if self._is_remote else None)

    def write(self, rows: ScanRows, table: str, path: str, meta_keys: Sequence[str] = ()) -> int:
        """The table gets its name only once it is whole."""
        written = rows.write(table, self._for_sql("batches/partial"), meta_keys)
        with reaching(self._place):
            self._system.mv(f"{self.root}/batches/partial", f"{self.root}/{path}")
        return written

    def keep_only(self, names: Iterable[str]) -> None:
        """Removes the batches of earlier scans, and nothing that is named otherwise."""
        kept = set(names)
        with reaching(self._place):
            for file in list(self._listed()):
                if (ours := re.match(r"(\d{7,}-[0-9a-f]{20})\.", file)) and ours[1] not in kept:
                    self._system.rm_file(f"{self.root}/batches/{file}")
