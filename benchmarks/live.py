"""A live run whose root has arrived, and then its other spans in batches of 10 KB of text, five seconds apart.

The clock is moved by hand, so the times are those of the work alone.
"""

import math
import random
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import seconds
from masft_core.importing.live import receiving
from masft_core.importing.live.collecting import collect
from masft_core.runtime.workspace import Workspace
from tests.importing.live.spans import chat, root, send

APART_SECONDS = 5


def follow(folder: Path, batches: int) -> None:
    workspace, chance, start = Workspace(folder), random.Random(0), time.time()
    session = workspace.session()
    send(session, root("a"))
    with patch.object(receiving, "time") as clock:
        for number in range(batches):
            clock.time.return_value = now = start + number * APART_SECONDS
            send(session, chat("a", 100 + number, f"Step {number}.", chance.randbytes(3400).hex(" ")))
            collect(session, now + APART_SECONDS)
    collect(session, math.inf)
    workspace.close()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for batches in (2, 100, 200):
            folder = Path(scratch, str(batches))
            took = seconds(partial(follow, folder, batches))
            size = sum(file.stat().st_size for file in folder.glob("*.duckdb"))
            print(f"{batches} batches: {took:.1f} s, and a project of {size / 1e6:.1f} MB", flush=True)


if __name__ == "__main__":
    main()
