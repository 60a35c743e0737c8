"""MASFT Workbench. What `__all__` names is public; every submodule is private."""

from typing import TYPE_CHECKING, Any

from masft_core.errors import MasftError
from masft_core.plugins import detector, reader

if TYPE_CHECKING:
    from masft_core.api import Project

__version__ = "1.3.0"
__all__ = ["MasftError", "Project", "detector", "reader"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a command which needs no pandas starts without it.
    if name == "Project":
        from masft_core.api import Project

        return Project
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
