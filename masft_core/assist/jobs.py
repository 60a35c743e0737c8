"""Detectors, rankers and language models as jobs of the server."""

from dataclasses import dataclass

from masft_core import plugins
from masft_core.access.selection import Selection
from masft_core.assist.discovery import propose_from
from masft_core.assist.llm.endpoint import Endpoint
from masft_core.assist.llm.notes import NoteTaker
from masft_core.assist.run_attribution import Attributed, run_offline
from masft_core.assist.run_detectors import Detected, run_detectors
from masft_core.assist.run_model import ModelRun, Problem, RunPlan, make_task, plan_run
from masft_core.masking.options import SECRETS, Masking
from masft_core.runtime.jobs import JobProgress, Work
from masft_core.runtime.operations import Session


@dataclass(frozen=True)
class OfflineRequest:
    selection: Selection
    names: tuple[str, ...]
    """The detectors, or the one attribution method."""


@dataclass(frozen=True)
class ModelRequest:
    """All that the form asks for."""

    job: str
    endpoint: Endpoint
    workers: int
    limit: int | None = None
    with_reference: bool = False
    with_examples: bool = False
    fresh: bool = False
    trace_ids: tuple[str, ...] = ()
    """Those that the lead agreed to send."""
    mode: str | None = None
    """The only one that the judge is asked about."""
    masking: Masking = SECRETS
    example_traces: tuple[str, ...] | None = None
    """Those of the version that is to be run again."""

    def plan(self, session: Session, selection: Selection) -> RunPlan:
        task = make_task(
            session,
            self.job,
            self.endpoint,
            with_reference=self.with_reference,
            with_examples=self.with_examples,
            mode=self.mode,
            example_traces=self.example_traces,
            masking=self.masking,
        )
        return plan_run(session, task, selection, limit=self.limit, fresh=self.fresh)


@dataclass(frozen=True)
class ModelResult:
    summary: str
    warnings: list[str]
    problems: list[Problem]
    left: int


def _detect(session: Session, request: OfflineRequest, progress: JobProgress) -> Detected:
    return run_detectors(
        session, request.selection, request.names, progress.traces, plugins.load("detector", plugins.served())
    )


def _attribute(session: Session, request: OfflineRequest, progress: JobProgress) -> Attributed:
    return run_offline(session, request.names[0], request.selection, progress.traces)


def _ask(session: Session, request: ModelRequest, progress: JobProgress) -> ModelResult:
    run = ModelRun(request.plan(session, Selection(trace_ids=request.trace_ids)), request.workers)
    if request.job == NoteTaker.name:
        run.kept = []

    def tell(done: int, total: int) -> None:
        unusable = f", {len(run.problems):,} without a usable answer" if run.problems else ""
        progress.tell(done / total, f"{done:,} of {total:,} traces{unusable}")
        if progress.cancelled.is_set() and done < total:
            run.cancel()

    run.run(session, tell)
    stopped = [f"The run stopped early. {run.stopped_by}"] if run.stopped_by and not progress.cancelled.is_set() else []
    summary, refusals = run.summary(), list[str]()
    if request.job == NoteTaker.name and not run.stopped_by:
        progress.tell(1, "Grouping the notes")
        summary, refusals = propose_from(session, run)
    return ModelResult(
        summary, stopped + run.remarks() + refusals, run.problems, len(run.plan.trace_ids) - run.answered
    )


DETECTING = Work("detect", "ask", OfflineRequest, Detected, _detect)
ATTRIBUTING = Work("attribute", "ask", OfflineRequest, Attributed, _attribute)
ASKING = Work("model", "ask", ModelRequest, ModelResult, _ask)
