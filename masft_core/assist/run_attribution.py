"""Predicting who caused a failure, and when, with the methods that need no language model."""

from dataclasses import dataclass, replace

from masft_core.access.selection import Selection
from masft_core.access.traces import get_codebook, iter_parsed_traces
from masft_core.assist.llm.methods import METHODS
from masft_core.assist.prior import Prior
from masft_core.assist.run_detectors import CountProgress, review_each
from masft_core.assist.steps import task_key
from masft_core.dataframes import rows_of
from masft_core.model import Attribution, Review, Trace
from masft_core.runtime.operations import OWNER, Context, Session, operation

OFFLINE_METHODS = ("ranker", "prior")
ALL_METHODS = (*OFFLINE_METHODS, *METHODS)
VERSION = "2"


@dataclass(frozen=True)
class Blame:
    """The primary cause that people settled on for one trace."""

    system: str
    task: str
    cause: Attribution


@dataclass(frozen=True)
class Attributed:
    traces: int
    learned_from: int

    def summary(self) -> str:
        taught = f"Human attributions learned from: {self.learned_from:,}"
        fold = ", never a trace's own" if self.learned_from else ""
        return f"Traces attributed: {self.traces:,}. {taught}{fold}."


def failed_only(selection: Selection, *, include_unknown: bool = False) -> Selection:
    """Many logs record no outcome, so those may be taken for failures too."""
    failed = ("failure", "unknown") if include_unknown else ("failure",)
    outcomes = tuple(outcome for outcome in failed if not selection.outcomes or outcome in selection.outcomes)
    return replace(selection, outcomes=outcomes) if outcomes else replace(selection, trace_ids=())


@operation(lead=True)
def human_blame(ctx: Context) -> dict[str, Blame]:
    """By trace id. Read as the owner: a method learns the same whoever starts it, and that person sees none of it."""
    from masft_core.reports.counting.labelsets import load_labelset
    from masft_core.reports.scoreboard.statistics import human_causes

    labels = load_labelset(Context(ctx.store, OWNER), modes=())
    known = human_causes(labels).join(labels.traces.set_index("trace_id")[["system", "task"]])
    return {
        row.Index: Blame(
            row.system,
            task_key(row.Index, row.task),
            Attribution(row.agent, None if row.turn is None else int(row.turn)),
        )
        for row in rows_of(known.astype(object).where(known.notna(), None))
    }


def run_prior(session: Session, selection: Selection, progress: CountProgress | None = None) -> Attributed:
    blamed, codebook = session.call(human_blame), session.call(get_codebook).title
    prior = Prior((blame.system, blame.task, blame.cause) for blame in blamed.values())

    def review(trace: Trace) -> Review:
        return _review("prior", trace, prior.predict(trace, task_key(trace.trace_id, trace.task)), codebook, {})

    return Attributed(review_each(session, selection, review, progress), len(blamed))


def run_ranker(session: Session, selection: Selection, progress: CountProgress | None = None) -> Attributed:
    """It learns from every attributed trace in the project, whatever the selection."""
    from masft_core.assist.ranker.features import turn_table
    from masft_core.assist.ranker.model import Lesson, Ranker

    blamed, codebook = session.call(human_blame), session.call(get_codebook).title
    lessons = {}
    for reading in iter_parsed_traces(session, Selection(trace_ids=tuple(blamed))):
        blame = blamed[reading.trace.trace_id]
        if blame.cause.turn is not None:
            lessons[reading.trace.trace_id] = Lesson(turn_table(reading.trace), blame.cause.turn, blame.task)
    ranker = Ranker(lessons)

    def review(trace: Trace) -> Review:
        task, lesson = task_key(trace.trace_id, trace.task), lessons.get(trace.trace_id)
        guesses = ranker.predict(lesson.table if lesson else turn_table(trace), task)
        return _review("ranker", trace, guesses, codebook, {"learned_from": str(len(ranker.teachers(task)))})

    return Attributed(review_each(session, selection, review, progress), len(lessons))


def run_offline(
    session: Session, method: str, selection: Selection, progress: CountProgress | None = None
) -> Attributed:
    return {"ranker": run_ranker, "prior": run_prior}[method](session, selection, progress)


def _review(method: str, trace: Trace, guesses: list[Attribution], codebook: str, details: dict[str, str]) -> Review:
    details = {"version": VERSION, "codebook": codebook, **details}
    return Review(trace.trace_id, method, "detector", status="finished", details=details, attributions=guesses)
