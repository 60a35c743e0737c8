"""Settings for the whole process, which only the `masft` program may make, never a caller of `main`."""

import atexit
import gc
import sys
from pathlib import Path

from masft_core.runtime.workers import collect_seldom, give_way, share_the_interpreter


class _NoPandas:
    """DuckDB and Arrow load pandas just to ask whether a value is one of its own, and do without if it is missing.

    They do so inside their own calls, where no lazy import of ours can help.
    """

    @staticmethod
    def find_spec(name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("This command runs without pandas.", name=name)


def prepare(command: str, folder: Path) -> None:
    from masft_core.runtime.workspace import read_server_note

    # Python would look through every object once more for cycles as it ends.
    atexit.register(gc.freeze)
    if command == "import":
        sys.meta_path.insert(0, _NoPandas)
    if command == "search":
        share_the_interpreter()
    if command in ("import", "import-labels", "scan"):
        collect_seldom()
        share_the_interpreter()
        if read_server_note(folder):
            give_way()
