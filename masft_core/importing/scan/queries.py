"""Saved searches, run on one trace at a time."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from masft_core.access.selection import Selection
from masft_core.errors import MasftError
from masft_core.formats.structure import expected
from masft_core.importing.scan.values import SavedQuery
from masft_core.model import ParsedTrace, Span
from masft_core.runtime.operations import Context, operation
from masft_core.search.exact import SNIPPET_MATCH, hit_calls
from masft_core.store.labels import notebook
from masft_core.text.matching import Matcher, SearchKind

_KINDS: dict[str, SearchKind] = {"literal": "literal", "regex": "regex", "fuzzy": "fuzzy"}


@operation(lead=True)
def saved_queries(ctx: Context) -> tuple[list[SavedQuery], list[str]]:
    """Those that can run on a trace alone, and why the others cannot."""
    queries, notes = dict[str, SavedQuery](), []
    for annotator, title, query in notebook.all_searches(ctx.store.labels):
        try:
            saved = _parsed(ctx, title, query)
        except MasftError as error:
            notes.append(f"The saved search “{title}” was left out. {error}")
            continue
        if queries.setdefault(title, saved) != saved:
            queries[f"{title} ({annotator})"] = replace(saved, title=f"{title} ({annotator})")
    return list(queries.values()), notes


def _parsed(ctx: Context, title: str, query: notebook.SavedSearch) -> SavedQuery:
    def one(name: str) -> str:
        return (query.get(name) or [""])[-1]

    def many(name: str) -> tuple[str, ...]:
        return tuple(filter(None, query.get(name, ())))

    text, kind = one("q"), _KINDS.get(one("kind") or "literal")
    if many("status") or many("mode") or (text and not kind):
        raise MasftError(
            "It ranks passages against a corpus, or filters by reviews, and a scan sees one trace at a time."
        )
    selection = Selection(
        systems=many("system"),
        outcomes=many("outcome"),
        meta=tuple((key, many(f"meta.{key}")) for key in many("meta")),
        called=many("called"),
        not_called=many("not_called"),
        tool_error=one("tool_error") == "1",
        actions=many("actions"),
    )
    if text and kind:
        Matcher(text, kind)
    return SavedQuery(
        title, text, kind or "literal", ctx.codebook.current(one("tag")).id if one("tag") else None, selection
    )


def passes(reading: ParsedTrace, selection: Selection) -> bool:
    """As `select_traces`, for a trace that is not stored."""
    trace, calls = reading.trace, reading.trace.structure.calls
    tools = {call.tool for call in calls}
    has_checklist = reading.expected or reading.reference.get(expected.ACTIONS_TITLE) == expected.NO_ACTIONS
    filters: list[tuple[Collection[str], Collection[str | None]]] = [
        (selection.systems, [trace.system]),
        (selection.outcomes, [trace.outcome]),
        *((values, [trace.meta.get(key)]) for key, values in selection.meta),
        (selection.called, tools),
    ]
    if selection.actions:
        filters.append(
            (
                selection.actions,
                list(expected.findings(*expected.compare(reading.expected, calls))) if has_checklist else [],
            )
        )
    return (
        all(not wanted or not set(wanted).isdisjoint(found) for wanted, found in filters)
        and tools.isdisjoint(selection.not_called)
        and (not selection.tool_error or any(call.error for call in calls))
    )


def hits(reading: ParsedTrace, query: SavedQuery, matcher: Matcher | None) -> Iterator[Span]:
    """The first in each turn."""
    turns = reading.trace.turns
    if not passes(reading, query.selection):
        return
    if matcher:
        found = ((number, matcher.find(turn.text)) for number, turn in enumerate(turns))
        yield from (Span(number, matches[0][0], number, matches[0][1]) for number, matches in found if matches)
    else:
        called = hit_calls(reading.trace.structure.calls, query.selection)
        yield from (Span(n, 0, n, min(len(turns[n].text), SNIPPET_MATCH)) for n in called if turns[n].text)
