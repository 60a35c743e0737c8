"""Where a Claude Code session was rewound. Its lines form a tree, and a rewind starts a new branch."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any

from masft_core.formats.messages.values import word


def rewinds(lines: Sequence[dict[str, Any]], is_prompt: Callable[[dict[str, Any]], bool]) -> dict[str, str]:
    """For the first line of each new branch, the prompt with which the abandoned one began, both by their ids.

    Parallel calls fork the tree too, so only a prompt that does not descend from the prompt before it is a rewind.
    """
    positions: dict[str, int] = {}
    prompts: list[int] = []
    found = {}
    for position, line in enumerate(lines):
        uuid = word(line.get("uuid"))
        if not uuid or line.get("isSidechain") or positions.setdefault(uuid, position) != position:
            continue
        if not is_prompt(line):
            continue
        start, parent = position, positions.get(word(line.get("parentUuid")))
        while prompts and parent is not None and prompts[-1] < parent < start:
            start, parent = parent, positions.get(word(lines[parent].get("parentUuid")))
        if prompts and parent is not None and parent < prompts[-1]:
            found[word(lines[start]["uuid"])] = word(lines[prompts[bisect_right(prompts, parent)]]["uuid"])
        prompts.append(position)
    return found
