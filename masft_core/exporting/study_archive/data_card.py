"""The data card of a packed study: where its traces came from, who labelled them, and how to count."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from masft_core import __version__
from masft_core.access import policy
from masft_core.access.selection import EVERYTHING
from masft_core.dataframes import rows_of
from masft_core.errors import NotAllowedError
from masft_core.exporting.study_archive.layout import SUMMARIES, file_of
from masft_core.masking.masker import Masker
from masft_core.reports.counting.cautions import label_cautions, outcome_cautions
from masft_core.reports.counting.population import load_population
from masft_core.reports.counting.samples import all_samples, how_drawn
from masft_core.runtime.operations import Context, Session, operation
from masft_core.store.labels import rounds, traces
from masft_core.tables import TABLES
from masft_core.text.plurals import count

_MOST_SYSTEMS = 50
_LABELLED_BY = {"human": "people", "adjudicated": "adjudication", "model": "a language model", "detector": "rules"}
_RULE = (
    "A mode is present or absent only in a finished review that covers it and is sure of it. Otherwise it is unknown, "
    "and enters no denominator. On each trace the latest adjudication decides the modes that it covers. For the rest, "
    "each person's latest finished review is a vote: the majority decides, and a tie is unknown. Models and detectors "
    "have no vote. `verdicts` holds the result. Turns and offsets count from 0, offsets are code points, and a span's "
    "end is exclusive."
)
_MASKING = (
    "A stand-in such as `MASKED-k3f9a***` is as long as what it hides, and equal values have the same one. Trace ids "
    "are those of the exact text. The names of annotators, rounds and modes are never masked."
)
_CELL_OR_LINE = re.compile(r"(?<=(?<!\\)\| )(?:[^|\\\n]|\\.)+(?= \|)|^[^|#\n].*", re.MULTILINE)


def data_card(session: Session) -> str:
    if not session.actor.lead:
        raise NotAllowedError("Only a study lead can take the whole study.")
    return session.call(write_card)


def require_all(ctx: Context) -> None:
    if not policy.visibility_of(ctx).hides_nothing:
        raise NotAllowedError(
            "Some labels or reference data are hidden from you, so the study would not be whole. Show everyone's "
            "labels, and finish or end the rounds that you are in."
        )


def masked_card(card: str, masker: Masker) -> str:
    """With what was masked. It is masked as the text that it shows, and the counts in its tables stay."""

    def masked(cell: re.Match[str]) -> str:
        shown = re.sub(r"\\(.)", r"\1", cell[0])
        return cell[0] if shown.isdecimal() or (text := masker.apply(shown)) == shown else _text(text)

    sections = [masker.summary()]
    card = _CELL_OR_LINE.sub(masked, card)
    if masker.masking.is_on:
        sections.append(_MASKING)
    return "\n\n".join([card.rstrip("\n"), "## Masking", *sections]) + "\n"


def _text(value: object) -> str:
    """As Markdown that shows this text and nothing else, in a table or at the start of a line."""
    text = "".join(sign if sign.isprintable() else "\ufffd" for sign in " ".join(str(value).split()))
    text = re.sub(r"[\\`*_\[\]<>|&$~]|^[#+=-]|:(?=//|[\w+-]+:)|(?<=www)\.", r"\\\g<0>", text)
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = chain([header, ["---"] * len(header)], (list(map(_text, row)) for row in rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


@operation(lead=True)
def write_card(ctx: Context) -> str:
    require_all(ctx)
    found, samples = load_population(ctx, EVERYTHING), all_samples(ctx)
    codebook, kinds = found.codebook, found.kinds
    systems = found.traces.groupby("system").agg(
        n=("name", "size"), files=("source_file", "nunique"), turns=("n_turns", "sum")
    )
    formats = traces.formats_by_system(ctx.store.labels)
    done = kinds[kinds["status"] == "finished"].groupby(["source", "annotator", "credit"])["n"].sum().reset_index()
    drawn = [
        f"- {_text(name)}: {_text(how_drawn(stored['design']) if samples[name].drawn_from else 'no weights')}."
        for name, stored in rounds.read(ctx.store.labels).items()
    ]
    sections = [
        f"# A study of {count(len(found.traces), 'trace')} of LLM agents",
        f"Packed by MASFT Workbench {__version__}. `masft import` reads this zip or folder into a new project, with "
        "the same figures. It states no licence: add the terms of your traces and labels before you publish it.",
        "## Sources",
        _table(
            ["System", "Traces", "Turns", "Source files", "Read as"],
            (
                (row.Index, row.n, row.turns, row.files, formats.get(row.Index, ""))
                for row in rows_of(systems.nlargest(_MOST_SYSTEMS, "n"))
            ),
        ),
        "`traces.source_file` names each trace's file. The files themselves are not included.",
        "## Labels",
        _table(
            ["Annotator", "Labelled by", "Finished reviews", "Credit"],
            ((row.annotator, _LABELLED_BY[row.source], row.n, row.credit) for row in rows_of(done)),
        ),
        *map(_text, label_cautions(ctx, EVERYTHING) + outcome_cautions(ctx, EVERYTHING)),
        "## Codebook",
        _text(f"{codebook.title}. {codebook.citation}"),
        _table(
            ["Code", "Name", "Definition"],
            ((m.code, m.name, m.definition) for m in codebook.modes),
        ),
        "## Counting rule",
        _RULE,
        "## Sampling",
        "\n".join(drawn) or "No round was drawn.",
        "Only a random sample, weighted by `assignments.weight`, speaks for traces that nobody reviewed.",
        "## Files",
        _table(
            ["File", "Holds"],
            ((file_of(name), text) for name, text in ({n: t.summary for n, t in TABLES.items()} | SUMMARIES).items()),
        ),
    ]
    return "\n\n".join(sections) + "\n"
