"""`Project`'s methods that read transcripts and reports."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from masft_core.api import keywords
from masft_core.api.base import ProjectBase, frame_of
from masft_core.errors import MasftError, UsageError
from masft_core.masking.options import Mask, masking_of

if TYPE_CHECKING:
    import pandas as pd

    from masft_core.model import ParsedTrace
    from masft_core.review.transcript_view.plain_text import TextBlock
    from masft_core.search.exact import Hit
    from masft_core.text.matching import SearchKind

TurnRange = tuple[int | None, int | None]
"""The first and the last turn. None is the run's own."""


class ReadMethods(ProjectBase):
    def show(
        self,
        trace_id: str,
        *,
        turns: TurnRange = (None, None),
        outline: bool = False,
        all: bool = False,
        mask: Mask = False,
    ) -> str:
        """Returns a run as text, by its id or name: a header, and the turns with each fold as one line. `turns` is a
        first and a last turn. `all` gives the turns alone, and folds nothing.
        """
        header, blocks = self._read(trace_id, turns, outline, not all, mask)
        return ("" if all else header) + "".join(block.text for block in blocks)

    def _read(
        self, trace_id: str, turns: TurnRange, outline: bool, folded: bool, mask: Mask
    ) -> tuple[str, list["TextBlock"]]:
        from masft_core.review.transcript_view import reader_text

        parsed = self._parsed(trace_id, mask)
        trace, wanted = parsed.trace, _turn_numbers(turns, len(parsed.trace.turns))
        if outline:
            return f"{reader_text.header(parsed)}\n", reader_text.outline_blocks(trace, wanted)
        return f"{reader_text.header(parsed)}\n", reader_text.turn_blocks(trace, wanted, folded=folded)

    def trace(self, trace_id: str, *, turns: TurnRange = (None, None), mask: Mask = False) -> dict[str, Any]:
        """Returns a run as a dict: `trace_id, name, system, outcome, task, meta, n_turns, turns, calls, parts,
        reference, expected`.
        """
        parsed = self._parsed(trace_id, mask)
        trace, wanted = parsed.trace, _turn_numbers(turns, len(parsed.trace.turns))
        facts = {name: getattr(trace, name) for name in ("trace_id", "name", "system", "outcome", "task", "meta")}
        return facts | {
            "n_turns": len(trace.turns),
            "turns": [{"turn": number, **asdict(trace.turns[number])} for number in wanted],
            "calls": [asdict(call) for call in trace.structure.calls if call.turn in wanted],
            "parts": [asdict(part) for part in trace.structure.parts],
            "reference": parsed.reference,
            "expected": [asdict(action) for action in parsed.expected],
        }

    def _trace_id(self, id_or_name: str) -> str:
        from masft_core.access.traces import find_trace

        with self._session() as session:
            return session.call(find_trace, keywords.one_text("trace_id", id_or_name))

    def _parsed(self, id_or_name: str, mask: Mask) -> "ParsedTrace":
        """It is masked before it is folded, since a fold may cut a secret in two."""
        from masft_core.access.traces import find_trace, get_parsed_traces

        with self._session() as session:
            trace_id = session.call(find_trace, keywords.one_text("trace_id", id_or_name))
            [parsed] = session.call(get_parsed_traces, [trace_id])
            if not (masking := masking_of(mask)).is_on:
                return parsed
            masker = self._masker(session, masking)
        parsed.trace, parsed.reference = masker.trace(parsed.trace), masker.fields(parsed.reference)
        parsed.expected = [replace(action, arguments=masker.apply(action.arguments)) for action in parsed.expected]
        self._remark(masker.summary())
        return parsed

    def overview(self, **filters: Any) -> str:
        """Returns what Home says of the runs before anybody has read them, a sentence on each line."""
        from masft_core.reports.overview import overview

        with self._session() as session:
            return "\n".join(session.call(overview, keywords.selection_of(filters, keywords.TRACE_FILTERS)).sentences)

    def search(
        self,
        query: str = "",
        *,
        regex: bool = False,
        fuzzy: bool = False,
        ranked: bool = False,
        like: str | Iterable[str] | None = None,
        limit: int | None = None,
        **filters: Any,
    ) -> "pd.DataFrame":
        """Returns a row for each hit, whatever its case: `trace_id, turn, start, end, snippet` and more.

        `ranked` finds passages that share the query's words, and `like` those like the labels with these ids.
        """
        from masft_core.search.exact import Hit

        return frame_of(Hit, self._hits(query, regex, fuzzy, ranked, like, limit, filters))

    def _hits(
        self,
        query: str,
        regex: bool,
        fuzzy: bool,
        ranked: bool,
        like: str | Iterable[str] | None,
        limit: int | None,
        filters: dict[str, Any],
    ) -> list["Hit"]:
        """All of `search` but the DataFrame, for a command that starts sooner without pandas."""
        from masft_core.search.exact import search

        label_ids = () if like is None else keywords.texts(like)
        if sum(map(bool, (regex, fuzzy, ranked, label_ids))) > 1:
            raise UsageError("A search takes only one of regex, fuzzy, ranked and like.")
        if query and label_ids:
            raise UsageError("A search takes either a query or like.")
        selection, limit = keywords.selection_of(filters), keywords.above_zero_or_none("limit", limit)
        kind: SearchKind = "regex" if regex else "fuzzy" if fuzzy else "literal"
        with self._session() as session:
            if ranked or label_ids:
                from masft_core.search.ranked import find

                return find(session, query, label_ids, limit, selection)
            return session.call(search, query, kind, limit, selection)

    def stats(self, report: str, **options: Any) -> "pd.DataFrame":
        """Returns the rows of a report. The flags of `masft stats` are its keywords, as in
        `stats("outcomes", by="system")`.
        """
        from masft_core.reports.registry import report_cautions, run_report

        selection = keywords.selection_of({name: options.pop(name) for name in keywords.FILTERS if name in options})
        options = keywords.report_options(options)
        with self._session() as session:
            frame = run_report(session, report, selection, options)
            self._warn(report_cautions(session, report, selection, options))
        return frame


def _turn_numbers(turns: TurnRange, n_turns: int) -> range:
    if not isinstance(turns, tuple | list) or len(turns) != 2:
        raise UsageError("“turns” is a first and a last turn, as in (10, 20).")
    first, last = (None if turn is None else keywords.whole_number("turn", turn) for turn in turns)
    wanted = range(first or 0, n_turns if last is None else min(last + 1, n_turns))
    if not wanted or wanted.start < 0:
        raise MasftError(f"That range has no turn. This trace has the turns 0 to {n_turns - 1}.")
    return wanted
