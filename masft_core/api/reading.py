"""`Project`'s methods that read transcripts and reports."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from masft_core.api import keywords
from masft_core.api.base import ProjectBase, frame_of
from masft_core.errors import UsageError
from masft_core.masking.options import Mask, masking_of

if TYPE_CHECKING:
    import pandas as pd

    from masft_core.text.matching import SearchKind


class ReadMethods(ProjectBase):
    def show(self, trace_id: str, *, all: bool = False, mask: Mask = False) -> str:
        """Returns a transcript as plain text. Each fold is one line, and `all` folds nothing."""
        from masft_core.review.transcript_view.shown_turns import as_text

        trace_id, masking = keywords.one_text("trace_id", trace_id), masking_of(mask)
        with self._session() as session:
            if not masking.is_on:
                return session.call(as_text, trace_id, not all)
            from masft_core.review.transcript_view.masked_text import masked_text

            text, masker = masked_text(session, trace_id, masking, folded=not all)
        self._remark(masker.summary())
        return text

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
        from masft_core.search.exact import Hit, search
        from masft_core.search.ranked import find

        label_ids = () if like is None else keywords.texts(like)
        if sum(map(bool, (regex, fuzzy, ranked, label_ids))) > 1:
            raise UsageError("A search takes only one of regex, fuzzy, ranked and like.")
        if query and label_ids:
            raise UsageError("A search takes either a query or like.")
        selection, limit = keywords.selection_of(filters), keywords.above_zero_or_none("limit", limit)
        kind: SearchKind = "regex" if regex else "fuzzy" if fuzzy else "literal"
        with self._session() as session:
            if ranked or label_ids:
                hits = find(session, query, label_ids, limit, selection)
            else:
                hits = session.call(search, query, kind, limit, selection)
        return frame_of(Hit, hits)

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
