"""MAST-Data: the study's traces with labels by three people, or by a model."""

import re
from typing import Any

from masft_core.codebook import Mode, default_codebook, open_code
from masft_core.formats.base import Document, Format, Run
from masft_core.formats.files.decoding import clean_text
from masft_core.formats.files.sheets import column_key
from masft_core.formats.messages.values import first, mapping, parsed, records, word
from masft_core.formats.readers.papers.flattened import unflattened
from masft_core.formats.readers.papers.verdicts import PAPER, mode_named, record_vote
from masft_core.formats.readers.papers.wrapper import transcript_runs
from masft_core.model import Annotation

_NUMBERED = re.compile(r"\s*(?P<number>\d+\.\d+)?\.?\s*(?P<name>[^\n]*)")
_SYSTEMS = {"magentic": "Magentic-One"}
_BENCHMARKS = ("gaia", "mmlu", "programdev")


def _detect(document: Document) -> bool:
    return isinstance(document.data, dict) and "trace" in document.data and "mas_name" in document.data


def _read(document: Document) -> list[Run]:
    record = mapping(document.data)
    inner = parsed(record["trace"]) if "mast_annotation" in record else record["trace"]
    is_keyed = isinstance(inner, dict) and "trajectory" in inner and "problem_statement" not in inner
    transcript, key = (inner["trajectory"], word(inner.get("key"))) if is_keyed else (inner, "")
    transcript = unflattened(clean_text(transcript)) if isinstance(transcript, str) else transcript
    runs = transcript_runs(document, transcript)

    system, benchmark = word(record.get("mas_name")), word(record.get("benchmark_name"))
    if system.lower() in _BENCHMARKS and benchmark:
        system, benchmark = benchmark, system
        document.warnings.append("Some records have the system and the benchmark swapped. They were put right.")
    named = key.partition("_")[0]
    if named and column_key(named)[:6] != column_key(system)[:6]:
        document.warnings.append(
            f"“mas_name” and “trace.key” disagree: records of {system} have a key that names {named}. "
            "The system was taken from “mas_name”."
        )
    number = word(record.get("trace_id"))
    facts = {"dataset": "MAST-Data", "benchmark": benchmark, "model": word(record.get("llm_name")), "mast_key": key}
    for reading in (run.reading for run in runs):
        trace = reading.trace
        trace.system = _SYSTEMS.get(system.lower(), system) or trace.system
        # Instance ids recur across the source runs of the full file, where only the key and the number tell them apart.
        trace.name = f"{key}_{number}" if key else trace.name or "_".join(filter(None, (system, benchmark, number)))
        trace.meta |= {name: value for name, value in (facts | {"mast_trace_id": number}).items() if value}
        reading.annotations = []  # a nested note is an earlier stage of the study, and not this file's labels
    if len(runs) > 1:
        document.warnings.append(f"Trace {number} holds {len(runs)} runs. Its labels went to the first.")
    runs[0].reading.annotations = _human_annotations(record) + _model_annotations(record)
    return runs


def _human_annotations(record: dict[str, Any]) -> list[Annotation]:
    rows = records(parsed(record.get("annotations")))
    modes = _modes([word(first(row, "failure mode", "failure_mode")) for row in rows])
    annotations: dict[str, Annotation] = {}
    credit = f"The annotators of MAST-Data (CC BY 4.0): {PAPER}"
    for mode, row in zip(modes, rows, strict=True):
        for column, value in row.items():
            if mode and column.startswith("annotator"):
                blank = Annotation(column, round=word(record.get("round")), credit=credit)
                record_vote(annotations.setdefault(column, blank), mode, value)
    return [annotation for annotation in annotations.values() if annotation.verdicts]


def _modes(titles: list[str]) -> list[Mode | None]:
    """What each row means. Rounds number the modes differently, so the names say which numbering this is.

    The codebook's tables of earlier numberings rest on the definitions, and settle the names that mislead.
    """
    codebook = default_codebook()
    rows = [(found["number"], found["name"].strip()) for title in titles if (found := _NUMBERED.match(title))]
    named = [mode_named(name) if name else None for _, name in rows]
    today = {number: mode.id for number, _ in rows if number and (mode := codebook.find(number))}

    def agreement(numbering: dict[str, str]) -> int:
        return sum(
            1 for (number, _), mode in zip(rows, named, strict=True) if mode and numbering.get(number) == mode.id
        )

    numbering = max(today, *codebook.numberings.values(), key=agreement)
    if numbering is today or 2 * agreement(numbering) <= len(rows):
        return named
    return [
        codebook.current(numbering[number]) if number in numbering else open_code(clean_text(name)) if name else None
        for number, name in rows
    ]


def _model_annotations(record: dict[str, Any]) -> list[Annotation]:
    annotation = Annotation("mast-llm-judge", "model", credit=f"The LLM annotator of MAST-Data (CC BY 4.0): {PAPER}")
    for number, value in mapping(parsed(record.get("mast_annotation"))).items():
        if number.strip():
            record_vote(annotation, mode_named(number), value)
    return [annotation] if annotation.verdicts else []


FORMAT = Format(
    "mast-data",
    "MAST-Data",
    "`MAD_human_labelled_dataset.json` or `MAD_full_dataset.json`. Their labels come along.",
    _detect,
    _read,
    one_record=True,
    ignored=("annotations.failure mode", "annotations.failure_mode", "trace.note"),
)
