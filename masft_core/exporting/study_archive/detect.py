"""Telling a packed study from other files, without loading what reads one."""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import orjson

from masft_core.formats.files.containers import is_hidden, is_zip

MANIFEST, KIND = "study.json", "masft-study"


FoundStudy = tuple[Path | zipfile.Path, dict[str, Any]]
"""Where its files are, and its manifest."""


def manifest_in(raw: bytes) -> dict[str, Any] | None:
    with suppress(ValueError):
        if isinstance(manifest := orjson.loads(raw), dict) and manifest.get("kind") == KIND:
            return manifest
    return None


def study_at(path: Path) -> FoundStudy | None:
    """None if it is anything else."""
    with suppress(OSError, ValueError):
        if not path.is_file():
            return _study_in(path)
        with path.open("rb") as file:
            if is_zip(file.read(512)):  # zipfile would also open a tar that ends with a zip
                return study_in_zip(path)
    return None


def study_in_zip(file: Path | IO[bytes]) -> FoundStudy | None:
    """A study that was unpacked and zipped again has its files in one folder."""
    with suppress(OSError, ValueError, RuntimeError, zipfile.BadZipFile):
        root = zipfile.Path(file)
        inside = [each for each in root.iterdir() if not is_hidden(each.name)]
        return _study_in(inside[0] if len(inside) == 1 and inside[0].is_dir() else root)
    return None


def _study_in(root: Path | zipfile.Path) -> FoundStudy | None:
    manifest = manifest_in((root / MANIFEST).read_bytes()) if (root / MANIFEST).is_file() else None
    return (root, manifest) if manifest else None
