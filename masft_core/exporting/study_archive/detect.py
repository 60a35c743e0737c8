"""Telling a packed study from other files, without loading what reads one."""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

MANIFEST, KIND = "study.json", "masft-study"


def study_at(path: Path) -> tuple[Path | zipfile.Path, dict[str, Any]] | None:
    """Where its files are, and its manifest. None if it is anything else."""
    with suppress(OSError, ValueError, KeyError, TypeError, RuntimeError, zipfile.BadZipFile):
        root = path if path.is_dir() else zipfile.Path(path) if path.is_file() else None
        if root and (manifest := orjson.loads((root / MANIFEST).read_bytes()))["kind"] == KIND:
            return root, manifest
    return None
