"""Whether a transcript that is here already is the same run again, or another run that went the same way.

Two runs are separate if their imports state different metadata or outcomes, or if they differ in a turn that the id
leaves out. The first keeps the transcript's own id, and each further one gets an id from what tells it apart. Three
things are no conflict: a fact that only one side states, a lead's edit, and what a labelled copy of a run says, since
such copies are often graded anew.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Protocol

from masft_core.formats.identity import separate_run_id, turns_digest
from masft_core.formats.structure import READERS
from masft_core.model import Outcome, ParsedTrace
from masft_core.store.labels.statements import Statement, facts_of
from masft_core.store.labels.traces import META_PREFIX

FileKey = tuple[str, str]
"""A file's name without its folder, and the id of its content."""


class HasFacts(Protocol):
    outcome: Outcome
    meta: dict[str, str]


def merged(stored: HasFacts, new: HasFacts, corrects: Collection[str]) -> tuple[Outcome, dict[str, str]]:
    """Outcome and metadata of a run that both speak of. The stored value wins, unless it is corrected."""
    corrected = {key: value for key, value in new.meta.items() if META_PREFIX + key in corrects}
    return (
        new.outcome if "outcome" in corrects or stored.outcome == "unknown" else stored.outcome,
        {**new.meta, **stored.meta, **corrected},
    )


def statement_of(reading: ParsedTrace, given: Iterable[str], format_name: str) -> Statement:
    trace = reading.trace
    reviewers = tuple(sorted({f"{each.annotator} {each.round}" for each in reading.annotations}))
    facts = facts_of(trace.system, trace.outcome, trace.meta)
    turns = "" if reading.former_ids or reviewers else turns_digest(trace.turns)
    return Statement(trace.trace_id, facts, tuple(sorted(given)), reviewers, format_name, READERS, turns)


@dataclass(eq=False)
class KnownRun:
    trace_id: str
    statements: list[Statement] = field(default_factory=list)
    files: set[FileKey] = field(default_factory=set)
    edited: dict[str, str] = field(default_factory=dict)
    """The facts that a lead has set, with an empty value for one that they removed."""

    def conflicts(self, new: Statement, is_same_file: bool) -> list[str]:
        """The facts that show the new statement to be about another run."""
        if self._has_other_turns(new):
            return ["turns"]
        if any(old.facts == new.facts for old in self.statements):
            return []
        return [name for name in new.facts if self._conflicts_in(name, new, is_same_file)]

    def _has_other_turns(self, new: Statement) -> bool:
        """Only what one reader made of both can be compared."""
        known = {old.turns for old in self.statements if (old.format, old.readers) == (new.format, new.readers)} - {""}
        return bool(known and new.turns) and new.turns not in known

    def _conflicts_in(self, name: str, new: Statement, is_same_file: bool) -> bool:
        if self.edited.get(name) == new.facts[name]:
            return False
        stating = [old for old in self.statements if name in old.facts]
        if not stating:
            # A lead who has put runs into a configuration has stated as much as an import would have.
            return name in new.given and bool(self.edited.get(name)) and not is_same_file
        stating = [old for old in stating if not old.reviewers] or stating
        return all(_differ(name, old, new, is_same_file) for old in stating)

    def yields_to(self, new: Statement) -> list[str]:
        """The facts that only labelled copies have stated, and that the run's own file now puts right."""
        if new.reviewers:
            return []
        stated_by_copy = {name for old in self.statements if old.reviewers for name in old.facts}
        settled = {name for old in self.statements for name in (old.given if old.reviewers else old.facts)}
        return [name for name in new.facts if name in stated_by_copy - settled - self.edited.keys() - {"system"}]


def _differ(name: str, old: Statement, new: Statement, is_same_file: bool) -> bool:
    if old.facts[name] == new.facts[name]:
        return False
    if name == "system" and (name in old.given) != (name in new.given):
        return False
    if name in new.given:
        return True
    if is_same_file and (name in old.given or old.readers != new.readers):
        return False
    if name in old.given:
        return True
    if name == "system" and old.format != new.format:
        return False  # each is only its format's default
    is_labelled_copy = bool(old.reviewers or new.reviewers) and set(old.reviewers).isdisjoint(new.reviewers)
    return not is_labelled_copy


@dataclass(frozen=True)
class Placement:
    trace_id: str
    is_new_statement: bool = False
    apart_by: tuple[str, ...] = ()
    """For a new run whose transcript another has too: the facts that tell them apart."""
    corrects: tuple[str, ...] = ()
    """The facts whose stored values give way to this statement's."""
    edited: tuple[str, ...] = ()


class EqualRuns:
    """The runs that have one transcript."""

    def __init__(self, runs: Iterable[KnownRun] = ()) -> None:
        self._runs: dict[str, KnownRun] = {}
        self._by_fact: dict[tuple[str, str], dict[KnownRun, None]] = defaultdict(dict)
        self._stating: dict[str, set[KnownRun]] = defaultdict(set)
        self._kinds: Counter[str] = Counter()
        for run in runs:
            self._index(run)

    def _index(self, run: KnownRun) -> None:
        self._runs[run.trace_id] = run
        for statement in run.statements:
            self._kinds.update(statement.given)
            self._kinds["lenient"] += bool(statement.reviewers) or statement.readers != READERS
            for name in statement.facts:
                self._stating[name].add(run)
        for facts in (*(statement.facts for statement in run.statements), run.edited):
            for fact in facts.items():
                self._by_fact[fact][run] = None

    def _candidates(self, new: Statement) -> Collection[KnownRun]:
        """Thousands of runs may have crashed in the same words, so a fact that must match narrows them down."""
        is_strict = not (new.reviewers or self._kinds["lenient"])
        must_match = [
            self._by_fact[name, value]
            for name, value in new.facts.items()
            if name != "system" and len(self._stating[name]) == len(self._runs)
            if name in new.given or (is_strict and not self._kinds[name])
        ]
        return min(must_match, key=len, default=self._runs.values())

    def place(self, new: Statement, own_id: str, files: Collection[FileKey]) -> Placement:
        """Finds the run that a statement is about, or starts one, and notes the statement."""
        fitting = [run for run in self._candidates(new) if not run.conflicts(new, not run.files.isdisjoint(files))]
        apart_by: list[str] = []
        if fitting:
            run = max(fitting, key=lambda run: _likeness(run, new, files))
        else:
            if first := next(iter(self._runs.values()), None):
                apart_by = first.conflicts(new, not first.files.isdisjoint(files))
            turns = new.turns if apart_by == ["turns"] else ""
            new_id = separate_run_id(new.transcript_id, new.facts, turns) if own_id in self._runs else own_id
            run = self._runs.get(new_id) or KnownRun(new_id)
        is_new = new not in run.statements and not _is_read_otherwise(run, new, files)
        corrects = run.yields_to(new) if is_new else []
        placement = Placement(run.trace_id, is_new, tuple(apart_by), tuple(corrects), tuple(run.edited))
        if is_new:
            run.statements.append(new)
        run.files.update(files)
        self._index(run)
        return placement


def _likeness(run: KnownRun, new: Statement, files: Collection[FileKey]) -> tuple[bool, bool, int]:
    shared = {fact for old in run.statements for fact in old.facts.items()} & set(new.facts.items())
    return any(old.facts == new.facts for old in run.statements), not run.files.isdisjoint(files), len(shared)


def _is_read_otherwise(run: KnownRun, new: Statement, files: Collection[FileKey]) -> bool:
    """A file that an earlier release imported adds only what the user now states about it."""
    is_from_before = any(old.readers != new.readers for old in run.statements)
    return is_from_before and not run.files.isdisjoint(files) and not new.given
