"""Usable replies on disk, so that a stopped run does not pay for a question twice."""

import contextlib
import hashlib
import json
import tempfile
from pathlib import Path

from masft_core.errors import StorageError


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class AnswerCache:
    """One file a reply, named by a hash of the question. Threads and processes may share the folder."""

    def __init__(self, folder: Path, *, fresh: bool = False) -> None:
        """With `fresh`, nothing is read back, and new replies replace the old ones."""
        self._folder = folder
        self._fresh = fresh

    def get(self, key: str) -> str | None:
        if self._fresh:
            return None
        try:
            return self._path(key).read_text(encoding="utf-8")
        except (OSError, UnicodeDecodeError):
            return None

    def put(self, key: str, reply: str) -> None:
        path = self._path(key)
        draft = None
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as file:
                draft = Path(file.name)
                file.write(reply.encode("utf-8", "replace"))
            draft.replace(path)
        except OSError as error:
            if draft:
                with contextlib.suppress(OSError):
                    draft.unlink()
            raise StorageError(f"Cannot write to the answer cache in {self._folder}: {error.strerror}.") from error

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key}.txt"
