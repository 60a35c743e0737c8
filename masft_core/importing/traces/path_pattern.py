"""Metadata from a file's path, as in `trajs_{config}_{seed:d}/*`."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import parse

from masft_core.errors import MasftError

_NUMBERED = re.compile(r"(?P<stem>.*?)(?P<end>[_=\s-]?)(?P<number>\d+)")
_COUNTED = re.compile(r"(seed|run|trial|epoch|repeat|attempt|round|batch)$", re.IGNORECASE)


@parse.with_pattern(r".*?")
def _anything(text: str) -> str:
    return text


class PathPattern:
    """Matches the end of a path, one folder level at a time."""

    def __init__(self, pattern: str) -> None:
        levels = pattern.replace("\\", "/").strip("/").split("/")
        try:
            self._levels = [
                parse.compile(re.sub(r"\*+", "{:anything}", level), {"anything": _anything}, case_sensitive=True)
                for level in levels
            ]
            for level in self._levels:
                level.parse("")  # compiles it, so that a fault shows now
        except (ValueError, NotImplementedError, KeyError, re.error) as error:
            raise MasftError(f"The path pattern “{pattern}” is not valid: {error}.") from error
        if not any(level.named_fields for level in self._levels):
            raise MasftError(f"The path pattern “{pattern}” names no part. Write a part as {{name}} or {{name:d}}.")
        self._here = Path.cwd().as_posix().split("/")

    def match(self, path: str) -> dict[str, str] | None:
        names = [*([] if path.startswith("/") else self._here), *path.split("/")][-len(self._levels) :]
        found = [level.parse(name) for level, name in zip(self._levels, names, strict=False)]
        if len(found) < len(self._levels) or None in found:
            return None
        return {key: str(value) for result in found for key, value in result.named.items()}


def suggested_pattern(paths: Sequence[str]) -> str | None:
    """A pattern for the parts of folder names that differ between groups of these files, if any do."""
    folders = [path.split("/")[:-1] for path in dict.fromkeys(paths)]
    # Loose files often lie beside the folders of an experiment, and would blur what those have in common.
    alike: dict[tuple[int, bool], list[list[str]]] = defaultdict(list)
    for folder in folders:
        alike[len(folder), bool(folder and _NUMBERED.fullmatch(folder[-1]))].append(folder)
    most = max(alike.values(), key=len, default=[])
    patterns = [_pattern_of(folders)]
    if len(folders) / 2 < len(most) < len(folders):
        patterns.append(_pattern_of(most))
    return max(filter(None, patterns), key=lambda pattern: pattern.count("{"), default=None)


def _pattern_of(folders: Sequence[list[str]]) -> str | None:
    levels: list[str] = []
    used: Counter[str] = Counter()
    for up in range(min(map(len, folders), default=0), 0, -1):
        names = sorted({folder[-up] for folder in folders})
        # A folder for each file is the trace's name, and no fact to group by.
        if 1 < len(names) <= len(folders) / 2:
            levels.append(_level_pattern(names, used))
        elif levels:
            levels.append("*")
    if not levels:
        return None
    pattern = PathPattern(text := "/".join([*levels, "*"]))
    return text if all(pattern.match("/".join(["", *folder, "file"])) for folder in set(map(tuple, folders))) else None


def _level_pattern(names: list[str], used: Counter[str]) -> str:
    def part(name: str, kind: str = "") -> str:
        used[name] += 1
        return f"{{{name}{used[name] if used[name] > 1 else ''}{kind}}}"

    numbered = [found for name in names if (found := _NUMBERED.fullmatch(name))]
    ends = {found["end"] for found in numbered}
    has_number = len(numbered) == len(names) and len(ends) == 1 and len({found["number"] for found in numbered}) > 1
    stems = sorted({found["stem"] for found in numbered}) if has_number else names
    start = re.sub(r"[^_=\s]*$", "", os.path.commonprefix(stems)) if len(stems) > 1 else stems[0]  # noqa: RUF071
    pattern = start.replace("{", "{{").replace("}", "}}")
    if len(stems) > 1:
        key = re.search(r"([A-Za-z]+)=$", start)
        pattern += part(key[1] if key else "config" if start or has_number else "folder")
    if has_number:
        counted = _COUNTED.search(stems[0]) if len(stems) == 1 else None
        pattern += ends.pop() + part(counted[0].lower() if counted else "seed", ":d")
    return pattern


def pattern_offer(pattern: str, paths: Sequence[str]) -> str:
    """What a suggested pattern would give for the first file that it matches, in words."""
    example: dict[str, str] = next(filter(None, map(PathPattern(pattern).match, paths)), {})
    return ", ".join(f"{key} = {value}" for key, value in example.items())
