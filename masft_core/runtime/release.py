"""Which code this process runs. Operations are private, so a command and a server must run the very same."""

import hashlib
from functools import cache
from pathlib import Path

from masft_core import __version__
from masft_core.errors import MasftError


@cache
def release() -> str:
    """The version, and a hash of the source, since a checkout changes between versions."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        if "_app" not in path.parts[-3:]:
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{__version__} ({digest.hexdigest()[:8]})"


def require_same(server: str, command: str) -> None:
    if server != command:
        raise MasftError(
            f"The running server is MASFT Workbench {server}, and this is {command}. "
            "Nothing was changed. Restart the server from the same installation, and try again."
        )
