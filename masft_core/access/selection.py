"""Which traces, and whose labels."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from masft_core.access import policy
from masft_core.errors import MasftError
from masft_core.formats.structure.expected import FINDINGS
from masft_core.model import OUTCOMES, SOURCES
from masft_core.runtime.operations import Context
from masft_core.store.content import structures
from masft_core.store.labels import rereads
from masft_core.store.labels.judge_versions import is_judge, split_name
from masft_core.store.labels.traces import META_PREFIX, frame
from masft_core.store.store import Store

if TYPE_CHECKING:
    import pandas as pd

VoteRule = Literal["majority", "any", "all"]
RULES: tuple[VoteRule, ...] = ("majority", "any", "all")


@dataclass(frozen=True)
class TraceFilter:
    """A filter's flag, its keyword, its parameter in a page's address and its words all follow from this."""

    keyword: str
    field: str
    """Of `Selection`."""
    words: str
    """They complete "traces with", and `{}` stands for the values."""
    help: str
    """Of its flag. Without it, only pages offer the filter."""
    takes: str | tuple[str, ...] = ""
    """Its choices, or what a value stands for. Nothing makes it a switch."""


# A new filter is a line here, a field of `Selection` and a condition in `select_traces`.
# Metadata and ids are no plain lists of values, and are written out where they are used.
TRACE_FILTERS = (
    TraceFilter("system", "systems", "system {}", "only traces of this system", "S"),
    TraceFilter("outcome", "outcomes", "outcome {}", "only traces that ended so", OUTCOMES),
    TraceFilter("called", "called", "a call of {}", "only traces that call this tool, or one of these", "TOOL"),
    TraceFilter("not_called", "not_called", "no call of {}", "only traces that call none of these", "TOOL"),
    TraceFilter("tool_error", "tool_error", "a failed call", "only traces in which a tool call failed"),
    TraceFilter(
        "signal", "signals", "the signal {}", "only traces with this signal, as `stats signals` names it", "NAME"
    ),
    TraceFilter("actions", "actions", "{} actions", "", tuple(FINDINGS)),
)
_SOURCE_WORDS = {
    None: "reviewers' labels",
    "human": "annotators' labels",
    "adjudicated": "adjudicated labels",
    "model": "language models' labels",
    "detector": "detectors' labels",
}


@dataclass(frozen=True)
class Selection:
    """Empty filters let everything through."""

    systems: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()
    meta: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Metadata keys, each with the values that it may have."""
    trace_ids: tuple[str, ...] | None = None
    ids_picked_by: str = ""
    """How `trace_ids` were chosen, in words that complete "traces with"."""
    round: str | None = None
    """Empty for reviews made outside any round."""
    source: str | None = None
    """Without a source or an annotator, verdicts come from adjudicated and human reviews."""
    annotator: str | None = None
    version: str | None = None
    """Of a judge's prompt. It may be given in the annotator's name, after a `#`. By default, each judge's latest."""
    rule: VoteRule = "majority"
    """How several annotators' votes become a verdict."""
    before_reveal: bool = False
    """Take each review as it stood before its annotator saw other people's labels."""
    judged_outcomes: bool = False
    """Where a trace's own outcome is unknown, take the one that its reviewers agree on."""
    called: tuple[str, ...] = ()
    """Tools, of which a trace must call at least one."""
    not_called: tuple[str, ...] = ()
    """Tools, of which a trace must call none."""
    tool_error: bool = False
    """Only traces in which a call failed."""
    actions: tuple[str, ...] = ()
    """What the checklist of expected actions must show, at least one of `FINDINGS`."""
    signals: tuple[str, ...] = ()
    """Names of signals, of which a trace must have at least one."""

    def __post_init__(self) -> None:
        if is_judge(self.annotator):
            judge, version = split_name(self.annotator or "")
            object.__setattr__(self, "annotator", judge)
            object.__setattr__(self, "version", version or self.version)
        else:
            object.__setattr__(self, "version", None)
        for what, given, allowed in (
            ("outcome", self.outcomes, OUTCOMES),
            ("source", [self.source] if self.source else [], SOURCES),
            ("rule", [self.rule], RULES),
            ("finding about expected actions", self.actions, tuple(FINDINGS)),
        ):
            if wrong := [value for value in given if value not in allowed]:
                raise MasftError(f"There is no {what} “{wrong[0]}”. Choose from {', '.join(allowed)}.")

    @property
    def limits(self) -> list[str]:
        """Each filter on traces, in words that complete "traces with"."""
        words = []
        for declared in TRACE_FILTERS:
            if values := getattr(self, declared.field):
                words.append(declared.words.format(" or ".join(values)) if declared.takes else declared.words)
        words += [f"{key} {' or '.join(values)}" for key, values in self.meta if values]
        if self.trace_ids is not None:
            words.append(self.ids_picked_by or "a chosen id")
        return words

    @property
    def author(self) -> str | None:
        """The annotator, with the version where there is one."""
        return f"{self.annotator}#{self.version}" if self.version else self.annotator

    @property
    def whose_labels(self) -> str:
        """The reviews that count, in words."""
        words = f"the labels of {self.author}" if self.annotator else _SOURCE_WORDS[self.source or None]
        if self.round is not None:
            words += f" in the round “{self.round}”" if self.round else " outside any round"
        if self.rule != "majority":
            words += f" (present if {self.rule} of them found it)"
        return words


EVERYTHING = Selection()


def select_traces(ctx: Context, selection: Selection, among: "pd.DataFrame | None" = None) -> "pd.DataFrame":
    """The rows of the list of traces, or of a changed copy of it, that pass the filters."""
    store = ctx.store
    traces = frame(store) if among is None else among
    filters = [("system", selection.systems), ("outcome", selection.outcomes)]
    for key, values in selection.meta:
        if META_PREFIX + key not in traces:
            raise MasftError(f"No trace has the metadata key “{key}”.")
        filters.append((META_PREFIX + key, values))
    for column, values in filters:
        if values:
            traces = traces[traces[column].isin(values)]
    if selection.trace_ids is not None:
        traces = traces[traces["trace_id"].isin([rereads.current_id(store, each) for each in selection.trace_ids])]
    if selection.called:
        traces = traces[traces["trace_key"].isin(_calling(store, selection.called))]
    if selection.not_called:
        traces = traces[~traces["trace_key"].isin(_calling(store, selection.not_called))]
    if selection.tool_error:
        traces = traces[traces["trace_key"].isin(structures.with_errors(store.content))]
    if selection.actions:
        found = structures.by_finding(store.content)
        keys = {key for finding in selection.actions for key in found[finding]}
        traces = traces[traces["trace_key"].isin(keys - policy.without_reference(ctx))]
    if selection.signals:
        from masft_core.access.signals import keys_with  # it loads pandas

        traces = traces[traces["trace_key"].isin(keys_with(ctx, selection.signals))]
    return traces.reset_index(drop=True)


def _calling(store: Store, tools: tuple[str, ...]) -> set[int]:
    callers = structures.tools(store.content)
    return {key for tool in tools for key in callers.get(tool, ())}
