"""The scripts and styles in `static/`, for whatever takes them as text."""

from functools import cache
from pathlib import Path

STATIC = Path(__file__).parent / "static"


@cache
def static_text(name: str) -> str:
    return (STATIC / name).read_text("utf-8")
