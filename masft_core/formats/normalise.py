"""What every run goes through between its reader and the project."""

import re

from masft_core.formats.base import Format, Run
from masft_core.formats.files import limits
from masft_core.formats.files.decoding import clean_text
from masft_core.formats.identity import trace_id
from masft_core.formats.structure import Draft, structure_of
from masft_core.model import Annotation, ParsedTrace
from masft_core.text.slices import SLICE

_EXTENSIONS = re.compile(r"(\.traj)?(\.[A-Za-z]\w{0,6})?(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)


def file_stem(path: str) -> str:
    name = path.rpartition("/")[2]
    return _EXTENSIONS.sub("", name, count=1) or name


def normalised(runs: list[Run], path: str, found_as: Format, run_key: str) -> list[ParsedTrace]:
    """Readings with ids, names, structure and storable text."""
    readings = []
    for number, run in enumerate((run for run in runs if run.reading.trace.turns), 1):
        trace = run.reading.trace
        limits.check_turns(len(trace.turns))
        keeps_id = run.known_id and not run_key
        has_long_turn = any(len(turn.text) > SLICE for turn in trace.turns)
        trace.trace_id = run.known_id if keeps_id else trace_id(run.payload, run_key, has_long_turn)
        former = dict.fromkeys(trace_id(piece, run_key) for piece in run.pieces)
        run.reading.former_ids = [former_id for former_id in former if former_id != trace.trace_id]
        if not trace.name:
            trace.name = file_stem(path) if len(runs) == 1 else f"{file_stem(path)} #{number}"
        trace.system = trace.system or found_as.title
        _clean(run.reading)
        readings.append(run.reading)
    return readings


def _clean(reading: ParsedTrace) -> None:
    trace = reading.trace
    trace.name, trace.system, trace.task = clean_text(trace.name), clean_text(trace.system), clean_text(trace.task)
    trace.meta, reading.reference = _clean_table(trace.meta), _clean_table(reading.reference)
    for turn in trace.turns:
        turn.speaker, turn.text = clean_text(turn.speaker), clean_text(turn.text)
        turn.recipient = clean_text(turn.recipient) if turn.recipient else None
    trace.structure = structure_of(trace.turns, trace.structure.parts)
    trace.turns = [turn.plain() if isinstance(turn, Draft) else turn for turn in trace.turns]
    for part in trace.structure.parts:
        part.name = clean_text(part.name)
    for call in trace.structure.calls:
        call.tool, call.arguments = clean_text(call.tool), clean_text(call.arguments)
    for action in reading.expected:
        action.tool, action.arguments = clean_text(action.tool), clean_text(action.arguments)
    for annotation in reading.annotations:
        _clean_annotation(annotation)


def _clean_annotation(annotation: Annotation) -> None:
    annotation.annotator, annotation.round = clean_text(annotation.annotator), clean_text(annotation.round)
    annotation.memo, annotation.mode_names = clean_text(annotation.memo), _clean_table(annotation.mode_names)
    for attribution in annotation.attributions:
        attribution.agent = clean_text(attribution.agent) if attribution.agent else None
        attribution.reason = clean_text(attribution.reason)


def _clean_table(table: dict[str, str]) -> dict[str, str]:
    return {clean_text(key): clean_text(value) for key, value in table.items()}
