"""What can only be decided with several files in view: which file is which, whose names they hold, and clashes."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, count
from pathlib import Path, PurePath

from masft_core.codebook import Codebook
from masft_core.importing.labels.values import FileRecord, Incoming, LabelBatch, Remarks
from masft_core.text.names import name_key, spelling_among

_CLASH = (
    "{n} {verdict contradicts|verdicts contradict} another file of this import, for the same trace and annotator, and "
    "{counts|count} as unknown. To keep both, import each file under its own annotator or round"
)


def identify(path: Path | str, digest: str, earlier: Sequence[FileRecord], others: Sequence[FileRecord]) -> FileRecord:
    """A file at an earlier file's path is its next version, and takes its title. An upload has only its name to go by.

    `others` are the files that came before it in this import.
    """
    location, name = str(path.resolve()) if isinstance(path, Path) else path, PurePath(path).name
    used = {other.title for other in others if (other.path, other.digest) != (location, digest)}
    for known in (*others, *earlier):
        is_same = known.path == location or (known.title == name and (known.digest == digest or location == name))
        if is_same and known.title not in used:
            return FileRecord(known.title, location, digest)
    taken, file = used | {known.title for known in earlier}, PurePath(name)
    numbered = (f"{file.stem} ({number}){file.suffix}" for number in count(2))
    titles = chain([name, "/".join(PurePath(location).parts[-2:])], numbered)
    return FileRecord(next(title for title in titles if title not in taken), location, digest)


def respell(exports: Sequence[LabelBatch], known: Collection[str]) -> None:
    """Give exported reviews this project's spelling of each name. Two that one file holds stay apart, as they were."""
    people, apart = set(known), set[str]()
    for batch in exports:
        keys = [name_key(name) for name in {item.review.annotator for item in batch.incoming}]
        apart.update(key for key in keys if keys.count(key) > 1)
    spellings: dict[str, str] = {}
    for review in (item.review for batch in exports for item in batch.incoming):
        if (name := review.annotator) not in spellings:
            spellings[name] = name if name_key(name) in apart else spelling_among(name, people)
            people.add(spellings[name])
        review.annotator = spellings[name]


def settle_clashes(files: Sequence[tuple[LabelBatch, Remarks]], codebook: Codebook) -> None:
    """Neither of two sheets in one import is the later, so where they disagree about a review the mode is unknown."""
    sheets = [(batch, remarks) for batch, remarks in files if batch.table in ("sheet", "matrix")]
    versions: dict[str, list[tuple[Incoming, Remarks]]] = defaultdict(list)
    for batch, remarks in sheets if len(sheets) > 1 else ():
        for item in batch.incoming:
            versions[item.review.review_id].append((item, remarks))
    for pairs in versions.values():
        ticks = [{label.mode_id for label in item.review.labels} for item, _ in pairs]
        noes = [set(item.review.modes_covered) - ticked for (item, _), ticked in zip(pairs, ticks, strict=True)]
        clashes = set().union(*ticks) & set().union(*noes)
        for item, remarks in pairs if clashes else ():
            review = item.review
            for mode in filter(clashes.__contains__, review.modes_covered):
                title = codebook.by_id[mode].title if mode in codebook.by_id else mode
                remarks.warn(_CLASH, f"line {item.line} {title}")
            review.modes_covered = tuple(mode for mode in review.modes_covered if mode not in clashes)
            review.labels = [label for label in review.labels if label.mode_id not in clashes]
