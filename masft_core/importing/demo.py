"""The demo project: the sample traces, with their synthetic, model-labelled reviews."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from masft_core.access.policy import set_suggestions_outside_rounds
from masft_core.access.selection import EVERYTHING
from masft_core.access.traces import edit_traces, get_parsed_traces
from masft_core.assist.run_attribution import failed_only, run_prior, run_ranker
from masft_core.assist.run_detectors import run_detectors
from masft_core.codebook import Codebook, default_codebook
from masft_core.errors import MasftError
from masft_core.importing.traces.files import import_traces
from masft_core.importing.traces.options import ImportOptions
from masft_core.model import Attribution, Label, Review, Span, Trace, now, stable_id
from masft_core.review.storage import basis, write_reviews
from masft_core.runtime.operations import Context, Session, operation
from masft_core.store.database import Transaction
from masft_core.store.labels import rounds, traces
from masft_core.store.labels.settings import Setting

LABELS_FILE = "demo_labels.toml"
FIRST_FILE = "helpdesk/move_delivery_1.json"
TRIAL_FILES = ("bikeshare/baseline.jsonl", "bikeshare/with_verifier.jsonl")
"""Nobody has reviewed these."""
ADJUDICATOR = "model-lead"
CREDIT = "Synthetic and model-labelled, for the MASFT Workbench demo"

_FILLED_SETTING = Setting("demo_filled", False)
_STUDY_SETTING = Setting("demo_study_stored", False)
_IMPORT_OPTIONS = ImportOptions(meta={"synthetic": "yes"}, path_pattern="ag2/{config}/*")

DemoEntry = Mapping[str, Any]
"""One `[[trace]]` of the labels file. The samples' README explains its fields."""


def fill_demo(session: Session, samples: Path) -> None:
    """Fill a project from the folder of samples, once. What the user changes afterwards stays changed."""
    if session.call(is_filled):
        return
    entries = read_entries(samples)
    ids = _import_samples(session, samples, [entry["file"] for entry in entries], _IMPORT_OPTIONS)
    _import_samples(session, samples, TRIAL_FILES, ImportOptions(meta={"synthetic": "yes"}))
    found = [reading.trace for reading in session.call(get_parsed_traces, ids)]
    for outcome in ("success", "failure"):
        chosen = [trace for entry, trace in zip(entries, found, strict=True) if entry.get("outcome") == outcome]
        session.call(edit_traces, [trace.trace_id for trace in chosen], outcome=outcome)
    session.call(set_suggestions_outside_rounds, True)
    reviews = [review for entry, trace in zip(entries, found, strict=True) for review in _reviews(entry, trace)]
    session.call(store_study, reviews)
    run_detectors(session, EVERYTHING)
    for attribute in (run_prior, run_ranker):
        attribute(session, failed_only(EVERYTHING))
    session.call(mark_filled)


@operation()
def is_filled(ctx: Context) -> bool:
    return _FILLED_SETTING.get(ctx.store)


@operation()
def first_trace(ctx: Context) -> str | None:
    """The id of the failed trial that a newcomer is led to, unless it was deleted."""
    table = traces.frame(ctx.store)
    return next(iter(table.loc[table["source_file"] == FIRST_FILE, "trace_id"]), None)


@operation(lead=True)
def mark_filled(ctx: Context) -> None:
    """The last step. Those before it can be repeated, so an interrupted fill starts again."""
    with ctx.store.labels.transaction() as tx:
        _FILLED_SETTING.put(tx, True)


@operation(lead=True)
def store_study(ctx: Context, reviews: Sequence[Review]) -> None:
    keys = traces.find_keys(ctx.store, {review.trace_id for review in reviews})
    with ctx.store.labels.transaction() as tx:
        if not _STUDY_SETTING.get(ctx.store):
            write_reviews(ctx, tx, keys, reviews)
            _add_ended_rounds(tx, keys, [review for review in reviews if review.source == "human"])
            _STUDY_SETTING.put(tx, True)


def _add_ended_rounds(tx: Transaction, keys: Mapping[str, int], reviews: Sequence[Review]) -> None:
    """Ending a round lifts its blind, so a visitor sees the labels without first reviewing every trace."""
    for name in sorted({review.round for review in reviews}):
        annotators: dict[int, list[str]] = {}
        for review in reviews:
            if review.round == name:
                annotators.setdefault(keys[review.trace_id], []).append(review.annotator)
        rounds.add(tx, name, False, {}, annotators)
        rounds.update(tx, name, {"ended_at": now()})


def read_entries(samples: Path) -> list[DemoEntry]:
    path = samples / LABELS_FILE
    try:
        return tomllib.loads(path.read_text(encoding="utf-8"))["trace"]
    except (OSError, ValueError, KeyError) as error:
        raise MasftError(f"The demo's labels could not be read from {path}: {error}") from error


def _import_samples(session: Session, samples: Path, files: Sequence[str], options: ImportOptions) -> list[str]:
    """The id of each file's last trace."""
    report = import_traces(session, [samples / file for file in files], options, relative_to=samples)
    if unread := [row for row in report.rows if not row.trace_id]:
        raise MasftError(f"The sample {unread[0].file} could not be imported. {unread[0].detail}")
    ids = {row.file: row.trace_id for row in report.rows}
    return [ids[file] for file in files]


@dataclass(frozen=True)
class _Passages:
    """Finds an entry's named passages by their words, so that they survive a change in how turns are cut."""

    entry: DemoEntry
    trace: Trace

    def span(self, reference: str) -> Span:
        name, _, widened = reference.partition("/")
        passage = self.entry["passages"][name]
        turn, offset = 0, -1
        for _ in range(passage.get("occurrence", 1)):
            turn, offset = self._next(passage["quote"], turn, offset + 1)
        last_words = passage.get("until", passage["quote"])
        end_turn, last_offset = self._next(last_words, turn, offset)
        if widened:
            return Span(turn, 0, end_turn, len(self.trace.turns[end_turn].text))
        return Span(turn, offset, end_turn, last_offset + len(last_words))

    def _next(self, words: str, first_turn: int, offset: int) -> tuple[int, int]:
        for number, turn in enumerate(self.trace.turns[first_turn:], first_turn):
            found = turn.text.find(words, offset if number == first_turn else 0)
            if found >= 0 and turn.kind != "log":
                return number, found
        raise MasftError(f"{LABELS_FILE} quotes “{words}”, which was not found in {self.entry['file']}.")


def _reviews(entry: DemoEntry, trace: Trace) -> list[Review]:
    codebook, stamp, passages = default_codebook(), now(), _Passages(entry, trace)
    reviews = []
    for annotator, written in entry["reviews"].items():
        review = Review(
            trace.trace_id,
            annotator,
            "adjudicated" if annotator == ADJUDICATOR else "human",
            entry["round"],
            status="finished",
            modes_covered=tuple(mode.id for mode in codebook.modes),
            unsure=tuple(_mode_id(codebook, code) for code in written.get("unsure", ())),
            outcome=written.get("outcome", entry.get("outcome", trace.outcome)),
            memo=written.get("memo", ""),
            credit=CREDIT,
            updated_at=stamp,
        )
        for place, (code, *details) in enumerate(written.get("labels", ())):
            label_id = stable_id(review.review_id, place)
            review.labels.append(_label(label_id, _mode_id(codebook, code), passages, *details))
        for rank, (reference, reason) in enumerate(written.get("blame", ()), 1):
            turn = passages.span(reference).start_turn
            review.attributions.append(Attribution(trace.turns[turn].speaker, turn, reason, rank))
        reviews.append(review)
    rests_on = basis((review.review_id, stamp) for review in reviews if review.source == "human")
    for review in reviews:
        if review.source == "adjudicated":
            review.details["rests_on"] = rests_on
    return reviews


def _label(label_id: str, mode_id: str, passages: _Passages, reference: str, note: str = "") -> Label:
    if not reference:
        return Label(label_id, mode_id, note=note)
    span, turns = passages.span(reference), passages.trace.turns
    quote = span.quote([turn.text for turn in turns])
    return Label(label_id, mode_id, span, turns[span.start_turn].speaker, quote, note)


def _mode_id(codebook: Codebook, code: str) -> str:
    if mode := codebook.find(code):
        return mode.id
    raise MasftError(f"{LABELS_FILE} names the mode “{code}”, which is not in the codebook.")
