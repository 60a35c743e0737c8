"""Searching the transcripts of many traces. No label is ever searched, so blindness does not come into it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from masft_core.access.selection import EVERYTHING, Selection, select_traces
from masft_core.errors import MasftError
from masft_core.model import ToolCall
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import text_search, turns
from masft_core.store.labels import traces
from masft_core.text.matching import Match, Matcher, SearchKind

SNIPPET_MARGIN = 60
SNIPPET_MATCH = 300


@dataclass(slots=True)
class Hit:
    trace_id: str
    turn: int
    start: int
    end: int
    snippet: str
    name: str
    speaker: str
    score: float
    snippet_start: int
    """Where in the turn the snippet starts."""


@operation()
def search(
    ctx: Context, query: str, kind: SearchKind = "literal", limit: int | None = None, selection: Selection = EVERYTHING
) -> list[Hit]:
    """A hit for each occurrence, in the order of import. A typo-tolerant search puts the closest first."""
    if limit is not None and limit < 1:
        raise MasftError("The limit must be at least 1.")
    matcher = Matcher(query, kind)
    ids = traces.ids_by_key(ctx.store)
    found: dict[int, dict[int, list[tuple[Match, int, str]]]] = defaultdict(dict)
    perfect = 0
    for key, turn, text in text_search.scan(
        ctx.store.content, selected_keys(ctx, selection), matcher.needles, matcher.portable_pattern
    ):
        if matches := matcher.find(text):
            found[key][turn] = [(match, *hit_snippet(text, *match[:2])) for match in matches]
            perfect += sum(match[2] == 100 for match in matches)
            if limit and perfect >= limit:
                break
    names = traces.names(ctx.store, list(found))
    hits = [
        Hit(ids[key], turn, start, end, snippet, names[key], speaker, round(score, 1), snippet_start)
        for key, turn, original, speaker in turns.copies(ctx.store, found)
        for (start, end, score), snippet_start, snippet in found[key][original]
    ]
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def keys_with_a_match(ctx: Context, matcher: Matcher, keys: list[int]) -> set[int]:
    found: set[int] = set()
    for key, _, text in text_search.scan(ctx.store.content, keys, matcher.needles, matcher.portable_pattern):
        if key not in found and matcher.find(text):
            found.add(key)
    return found


def selected_keys(ctx: Context, selection: Selection) -> list[int]:
    if selection == EVERYTHING:  # spares the command from loading pandas
        return list(traces.ids_by_key(ctx.store))
    return select_traces(ctx, selection)["trace_key"].tolist()


def hit_snippet(text: str, start: int, end: int) -> tuple[int, str]:
    """Where the hit's context starts, and its text."""
    first = max(0, start - SNIPPET_MARGIN)
    return first, text[first : min(end, start + SNIPPET_MATCH) + SNIPPET_MARGIN]


def hit_calls(calls: Iterable[ToolCall], selection: Selection) -> dict[int, str]:
    """By turn, the agents of the calls for which a trace passes the filters. Of an error, the turn is the result's."""
    return {
        call.result_turn if selection.tool_error and call.result_turn is not None else call.turn: call.agent
        for call in calls
        if (call.tool in selection.called or not selection.called) and (call.error or not selection.tool_error)
    }
