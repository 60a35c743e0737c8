"""Labels that a program hands in: an agent's whole review, or one tag. Each quote is checked against its turn."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from masft_core.access.team import known_name
from masft_core.access.traces import get_trace
from masft_core.codebook import Codebook, Mode
from masft_core.errors import MasftError, NotAllowedError, OutdatedError
from masft_core.model import Attribution, Label, Review, Span, Trace, now, stable_id
from masft_core.review.editing import apply_changes
from masft_core.review.span_mapping import TextFinder, locate
from masft_core.review.storage import write_reviews
from masft_core.runtime.operations import Actor, Context, operation, person_name
from masft_core.store.labels import reviews, traces
from masft_core.text.names import spelling_among
from masft_core.text.plurals import clipped, first_few

MOST_FINDINGS, LONGEST_REASON = 200, 5_000


@dataclass(frozen=True)
class FoundMode:
    mode: str
    span: Span | None
    reason: str


def find_quote(trace: Trace, turn: int | None, quote: str, masked: Trace | None = None) -> Span | None:
    """Without a quote it is the whole turn, and without either the whole trace. White space may differ."""
    if turn is not None:
        _require_turn(trace, turn)
    if not quote.strip():
        return None if turn is None else Span(turn, 0, turn, len(trace.turns[turn].text))
    for shown in (masked or trace, trace):
        numbers = range(len(shown.turns)) if turn is None else [turn]
        found = {number: TextFinder([shown.turns[number].text]).occurrences(quote) for number in numbers}
        found = {number: spans for number, spans in found.items() if spans}
        if len(found) > 1:
            raise MasftError(f"The quote is in the turns {first_few(list(map(str, found)), 10)}. Say which is meant.")
        for number, (span, *_) in found.items():
            return Span(number, span.start_offset, number, span.end_offset)
    raise MasftError(_not_found(masked or trace, turn, quote))


def _not_found(shown: Trace, turn: int | None, quote: str) -> str:
    where = "the trace" if turn is None else f"turn {turn}"
    fault = f"The quote “{clipped(quote, 80)}” is not in {where}."
    texts = [each.text for each in shown.turns]
    if closest := locate(quote, shown.turns, turn)[0] or next(iter(TextFinder(texts).occurrences(quote)), None):
        text = clipped(closest.quote(texts), 300)
        return f"{fault} The closest is in turn {closest.start_turn}: “{text}”"
    return f"{fault} Copy a short passage exactly as it stands, from one turn."


def _require_turn(trace: Trace, turn: int) -> None:
    if not 0 <= turn < len(trace.turns):
        raise MasftError(f"There is no turn {turn}. This trace has the turns 0 to {len(trace.turns) - 1}.")


def checked_cause(trace: Trace, rank: int, turn: int, agent: str | None, reason: str) -> Attribution:
    """Without an agent it is whoever acts in that turn."""
    _require_turn(trace, turn)
    names = dict.fromkeys(name for each in trace.turns for name in (each.speaker, each.recipient) if name)
    agent = spelling_among(agent, names) if agent else _agent_at(trace, turn)
    if agent not in names:
        raise MasftError(f"Nobody in this trace is called “{agent}”. Choose from {first_few(list(names), 20)}.")
    return Attribution(agent, turn, reason[:LONGEST_REASON], rank)


def _agent_at(trace: Trace, turn: int) -> str:
    """A tool's result belongs to whoever called it."""
    callers = (call.agent for call in trace.structure.calls if call.result_turn == turn)
    return next(callers, trace.turns[turn].speaker)


def mode_named(codebook: Codebook, name: str) -> Mode:
    mode = codebook.find(name)
    if mode is None or not mode.in_use:
        codes = [each.code for each in codebook.entries if each.in_use]
        raise MasftError(f"The codebook has no mode “{name}”. Choose from {first_few(codes, 40)}.")
    return mode


def _label(ctx: Context, review: Review, trace: Trace, found: FoundMode) -> Label:
    mode_id, span = mode_named(ctx.codebook, found.mode).id, found.span
    label = Label(stable_id(review.review_id, mode_id, span), mode_id, span, note=found.reason[:LONGEST_REASON])
    if span:
        label.quote, label.support = span.quote([turn.text for turn in trace.turns]), "exact"
        label.agent = _agent_at(trace, span.start_turn)
    return label


def _current_trace(ctx: Context, trace_id: str, turns_version: str) -> Trace:
    trace = get_trace(ctx, trace_id)
    if trace.turns_version != turns_version:
        raise OutdatedError("The trace has just got new turns. Read it again.")
    return trace


@operation()
def submit_review(
    ctx: Context,
    annotator: str,
    trace_id: str,
    turns_version: str,
    found: Sequence[FoundMode],
    covered: Sequence[str] | None,
    causes: Sequence[Attribution],
    details: Mapping[str, str],
) -> Review:
    """Stores a model's finished review in place of its earlier one. `covered` is by default every mode."""
    if not (ctx.actor.lead or (ctx.actor.is_agent and annotator == ctx.actor.name)):
        raise NotAllowedError("Only a study lead, or an agent under its own name, can store a model's review.")
    if max(len(found), len(causes)) > MOST_FINDINGS:
        raise MasftError(f"A review can have at most {MOST_FINDINGS} findings, and as many causes.")
    trace = _current_trace(ctx, trace_id, turns_version)
    review = Review(trace.trace_id, _name(annotator), "model", status="finished", details=dict(details))
    review.labels = list({(label := _label(ctx, review, trace, each)).label_id: label for each in found}.values())
    modes = ctx.codebook.modes if covered is None else [mode_named(ctx.codebook, name) for name in covered]
    review.modes_covered = tuple(
        dict.fromkeys([*(mode.id for mode in modes), *(each.mode_id for each in review.labels)])
    )
    review.attributions = list(causes)
    with ctx.store.labels.transaction() as tx:
        write_reviews(ctx, tx, {trace.trace_id: traces.key_of(ctx.store, trace.trace_id)}, [review])
    return review


@operation(lead=True)
def add_tag(ctx: Context, annotator: str, source: str, trace_id: str, turns_version: str, found: FoundMode) -> str:
    """Adds a label to somebody's review, and returns its id. A review that this begins is in progress."""
    trace = _current_trace(ctx, trace_id, turns_version)
    key, review = traces.key_of(ctx.store, trace.trace_id), Review(trace.trace_id, _name(annotator), "model")
    label = _label(ctx, review, trace, found)
    if source == "human":
        person = Context(ctx.store, Actor(known_name(ctx.store, annotator)))
        tag = {"label_id": uuid.uuid4().hex, "mode_id": label.mode_id, "span": label.span and asdict(label.span)}
        tag |= {"quote": label.quote, "agent": label.agent, "note": label.note}
        change = {"op_id": uuid.uuid4().hex, "trace_id": trace.trace_id, "cut": turns_version, "action": "put_label"}
        [result] = apply_changes(person, [change | {"label": tag}])
        if not result["ok"]:
            raise MasftError(result["error"])
        return str(tag["label_id"])
    with ctx.store.labels.transaction() as tx:
        review = reviews.read(tx, {key: trace.trace_id}).get(review.review_id, review)
        review.labels = [*(each for each in review.labels if each.label_id != label.label_id), label]
        review.updated_at = now()
        write_reviews(ctx, tx, {trace.trace_id: key}, [review])
    return label.label_id


def _name(annotator: str) -> str:
    if not (name := person_name(annotator)):
        raise MasftError("Name the annotator.")
    return name
