"""Which of the runs with one transcript another project's id means.

The first to be imported gets the transcript's own id, so two projects can give one id to different runs. An export
therefore has a fingerprint of each run's system, outcome and metadata.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from masft_core.formats.identity import facts_fingerprint, separate_run_id
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import statements, traces
from masft_core.store.labels.statements import facts_of

KnownFacts = tuple[str, str, str, str]
"""A transcript's id, a run that has it, the id that this run may have elsewhere, and a fingerprint of its facts."""


@operation(lead=True)
def list_equal_runs(ctx: Context, transcript_ids: Sequence[str] = ()) -> list[KnownFacts]:
    """Of these transcripts, and of all that several runs have: the facts as they are, and as they were imported."""
    db = ctx.store.labels
    wanted = {*transcript_ids, *(each.transcript_id for each in statements.of_separate_runs(db).values())}
    transcript_of = {key: transcript_id for transcript_id, key in statements.runs_of(ctx.store, wanted)}
    stated, found = statements.read(db, list(transcript_of)), []
    for row in traces.read(db, list(transcript_of)).values():
        transcript_id = transcript_of[row.trace_key]
        versions = [(row.trace_id, facts_of(row.system, row.outcome, row.meta))]
        versions += [(separate_run_id(transcript_id, each.facts), each.facts) for each in stated.get(row.trace_key, ())]
        found += [(transcript_id, row.trace_id, elsewhere, facts_fingerprint(facts)) for elsewhere, facts in versions]
    return found


class EqualRunFinder:
    def __init__(self, known: Iterable[KnownFacts]) -> None:
        self._transcript_of: dict[str, str] = {}
        self._runs: dict[tuple[str, str], set[str]] = defaultdict(set)
        for transcript_id, run_id, elsewhere, fingerprint in known:
            self._transcript_of[run_id] = self._transcript_of[elsewhere] = transcript_id
            self._runs[transcript_id, fingerprint].add(run_id)

    def id_here(self, trace_id: str, fingerprint: str) -> str:
        """The same id, unless exactly one run with its transcript has these facts."""
        runs = self._runs.get((self._transcript_of.get(trace_id, ""), fingerprint), set())
        return next(iter(runs)) if len(runs) == 1 else trace_id
