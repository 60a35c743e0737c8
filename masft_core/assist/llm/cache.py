"""Usable replies on disk, so that a stopped run does not pay for a question twice."""

import contextlib
import hashlib
import json
import secrets
import tempfile
from datetime import datetime
from pathlib import Path

from masft_core.errors import StorageError


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class AnswerCache:
    """One file a reply, named by a hash of the question. Threads and processes may share the folder."""

    def __init__(self, folder: Path, *, since: str = "") -> None:
        """Replies from before the time `since` are not read back, and new ones replace them."""
        self._folder = folder
        self._since = datetime.fromisoformat(since).timestamp() if since else 0.0

    def masking_key(self) -> bytes:
        """A reply is found again only if its prompt has the same stand-ins, so their key lasts as long as the cache."""
        path = self._folder / "masking.key"
        with contextlib.suppress(OSError):
            return path.read_bytes()
        self._write(path, key := secrets.token_hex())
        return key.encode()

    def get(self, key: str) -> str | None:
        try:
            path = self._path(key)
            return path.read_text(encoding="utf-8") if path.stat().st_mtime > self._since else None
        except (OSError, UnicodeDecodeError):
            return None

    def put(self, key: str, reply: str) -> None:
        self._write(self._path(key), reply)

    def _write(self, path: Path, text: str) -> None:
        draft = None
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as file:
                draft = Path(file.name)
                file.write(text.encode("utf-8", "replace"))
            draft.replace(path)
        except OSError as error:
            if draft:
                with contextlib.suppress(OSError):
                    draft.unlink()
            raise StorageError(f"Cannot write to the answer cache in {self._folder}: {error.strerror}.") from error

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key}.txt"
