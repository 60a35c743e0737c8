"""`Project`'s methods that take labels from a program."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from masft_core.api import keywords
from masft_core.api.base import ProjectBase
from masft_core.errors import MasftError, UsageError
from masft_core.masking.options import Mask, masking_of

if TYPE_CHECKING:
    from masft_core.model import Attribution, Trace
    from masft_core.review.submitting import FoundMode


class LabellingMethods(ProjectBase):
    def tag(
        self,
        trace_id: str,
        mode: str,
        *,
        annotator: str,
        quote: str = "",
        turn: int | None = None,
        note: str = "",
        source: Literal["model", "human"] = "model",
    ) -> str:
        """Adds a label on a quote, a whole turn or the whole trace. Returns its id."""
        from masft_core.access.traces import find_trace, get_trace
        from masft_core.review.submitting import add_tag

        keywords.require_choice("source", source, ("model", "human"))
        with self._session() as session:
            trace = session.call(get_trace, session.call(find_trace, keywords.one_text("trace_id", trace_id)))
            found = _found(trace, None, {"mode": mode, "turn": turn, "quote": quote, "reason": note})
            annotator = keywords.one_text("annotator", annotator)
            return session.call(add_tag, annotator, source, trace.trace_id, trace.turns_version, found)

    def submit_review(
        self,
        trace_id: str,
        *,
        annotator: str,
        findings: Iterable[Mapping[str, Any]] | None = None,
        causes: Iterable[Mapping[str, Any]] = (),
        modes: Iterable[str] | None = None,
        mask: Mask = False,
    ) -> list[str]:
        """Stores a model's review in place of its earlier one. A finding is `{mode, turn, quote, reason}`, and a cause
        `{turn, agent, reason}`, the likeliest first. Returns the labels' ids.

        With `findings`, even none, the `modes` that were looked for (by default all) are absent where not found.
        Quotes may be of the text that `mask` gives.
        """
        from masft_core.access.traces import find_trace, get_trace
        from masft_core.review.submitting import submit_review

        covered = None if modes is None else keywords.texts(modes)
        if findings is None:
            covered = ()
        with self._session() as session:
            trace = session.call(get_trace, session.call(find_trace, keywords.one_text("trace_id", trace_id)))
            masked = self._masker(session, masking_of(mask)).trace(trace)
            found, blamed, faults = [], [], []
            for number, finding in enumerate(findings or (), 1):
                try:
                    found.append(_found(trace, masked, finding))
                except MasftError as error:
                    faults.append(f"Finding {number}: {error}")
            for rank, cause in enumerate(causes, 1):
                try:
                    blamed.append(_cause(trace, rank, cause))
                except MasftError as error:
                    faults.append(f"Cause {rank}: {error}")
            if faults:
                raise MasftError("\n".join(["Nothing was stored. Mend these, and submit all of it again.", *faults]))
            if findings is None and not blamed:
                raise UsageError(
                    "A review needs findings or causes. An empty list of findings says that none was found."
                )
            stored = session.call(
                submit_review, annotator, trace.trace_id, trace.turns_version, found, covered, blamed, self._made_by()
            )
        return [label.label_id for label in stored.labels]

    def _made_by(self) -> dict[str, str]:
        """What a submitted review records of how it was made."""
        return {}


def _fields(given: Any, names: tuple[str, ...]) -> Mapping[str, Any]:
    if not isinstance(given, Mapping) or not given.keys() <= set(names):
        raise UsageError(f"It must be a dict with the keys {', '.join(names)}.")
    return {name: value for name, value in given.items() if value is not None}


def _found(trace: "Trace", masked: "Trace | None", given: Any) -> "FoundMode":
    from masft_core.review.submitting import FoundMode, find_quote

    fields = _fields(given, ("mode", "turn", "quote", "reason"))
    turn = keywords.whole_number("turn", fields["turn"]) if "turn" in fields else None
    span = find_quote(trace, turn, str(fields.get("quote", "")), masked)
    return FoundMode(str(fields.get("mode", "")), span, str(fields.get("reason", "")))


def _cause(trace: "Trace", rank: int, given: Any) -> "Attribution":
    from masft_core.review.submitting import checked_cause

    fields = _fields(given, ("turn", "agent", "reason"))
    turn = keywords.whole_number("turn", fields.get("turn"))
    return checked_cause(trace, rank, turn, str(fields.get("agent", "")), str(fields.get("reason", "")))
