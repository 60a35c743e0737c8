"""What earlier runs of one annotator left undone. It lives with the cache, and losing it loses no answer."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from masft_core.assist.llm.cache import digest
from masft_core.errors import StorageError
from masft_core.model import now

RunEvent = Literal["asked again", "failed"]


class RunLog:
    def __init__(self, folder: Path, annotator: str) -> None:
        self._path = folder / f"{digest(annotator)[:16]}.jsonl"

    def note(self, event: RunEvent, trace_ids: Sequence[str]) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                # The line break comes first, so that a line cut off by a kill does not spoil the next.
                file.write("\n" + json.dumps([event, now(), trace_ids]))
        except OSError as error:
            raise StorageError(f"Cannot write to {self._path.parent}: {error.strerror}.") from error

    def last(self, event: RunEvent) -> dict[str, str]:
        """When it last happened, by trace id."""
        times: dict[str, str] = {}
        for line in self._path.read_bytes().splitlines() if self._path.is_file() else ():
            with suppress(ValueError):
                noted, time, trace_ids = json.loads(line)
                times |= dict.fromkeys(trace_ids if noted == event else (), time)
        return times
