"""Planning and running a language model over a project, as a judge or as an attribution method."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from masft_core.access.masked import masked_quote, project_masker
from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.traces import count_without_reference, get_codebook, iter_parsed_traces
from masft_core.assist.llm.cache import AnswerCache
from masft_core.assist.llm.endpoint import Endpoint
from masft_core.assist.llm.judge import Judge
from masft_core.assist.llm.methods import METHODS, AttributionMethod
from masft_core.assist.llm.notes import WENT_WRONG, NoteTaker
from masft_core.assist.llm.questions import Asker, BadAnswerError, NoReplyError
from masft_core.assist.llm.run_log import RunLog
from masft_core.assist.llm.tasks import Case, ModelTask, ModelUsage, TokenEstimate
from masft_core.assist.run_detectors import stored_details
from masft_core.codebook import Mode
from masft_core.errors import MasftError, NotAllowedError
from masft_core.masking.masker import Masker
from masft_core.masking.options import SECRETS, Masking
from masft_core.model import Review, now
from masft_core.review.storage import save_reviews
from masft_core.runtime.operations import Session
from masft_core.text.plurals import count

CACHE_FOLDER = "cache"
WORKERS = 4
_MODE_TEXTS = ("name", "definition", "distinguish", "example", "counter_example")
GIVE_UP_AFTER = 8
"""Traces in a row without any reply, after which the server is taken to be down."""


def _masked_mode(masker: Masker, mode: Mode) -> Mode:
    """Its texts may have been pasted from a trace."""
    texts: dict[str, Any] = masker.fields({name: getattr(mode, name) for name in _MODE_TEXTS})
    return replace(mode, **texts)


def make_task(
    session: Session,
    name: str,
    endpoint: Endpoint,
    *,
    with_reference: bool = False,
    with_examples: bool = False,
    mode: str | Mode | None = None,
    example_traces: Sequence[str] | None = None,
    masking: Masking = SECRETS,
) -> ModelTask:
    """The judge, asked about all failures or one mode, or the attribution method of that name.

    With `example_traces`, examples come from those alone, so that a version's prompt can be made again.
    """
    from masft_core.assist.tuning.examples import prompt_examples

    codebook = session.call(get_codebook)
    only = codebook.find(mode) if isinstance(mode, str) else mode
    if mode and not (only and only.in_use):
        raise MasftError(f"The codebook has no mode “{mode}” in use.")
    masker = project_masker(session, masking, AnswerCache(session.folder / CACHE_FOLDER).masking_key())
    if name in METHODS:
        return METHODS[name](endpoint, codebook, with_reference=with_reference, masker=masker)
    if name == NoteTaker.name:
        return NoteTaker(endpoint, codebook, only=WENT_WRONG, masker=masker)
    mode_ids = [mode.id for mode in ([only] if only else codebook.failures) if mode.id in codebook.by_id]
    examples = session.call(prompt_examples, mode_ids, example_traces) if with_examples else []
    if with_examples and not examples:
        raise MasftError("No finished review has a labelled passage yet, so there are no examples to show.")
    examples = [
        replace(each, quote=masked_quote(session, masker, each.trace_id, each.quote), note=masker.text(each.note))
        for each in examples
    ]
    codebook = replace(codebook, entries=tuple(_masked_mode(masker, each) for each in codebook.entries))
    only = only and _masked_mode(masker, only)
    return Judge(endpoint, codebook, with_reference=with_reference, examples=examples, only=only, masker=masker)


@dataclass(frozen=True)
class RunPlan:
    """What a run would send. Making one sends nothing."""

    task: ModelTask
    trace_ids: tuple[str, ...]
    already_done: int
    estimate: TokenEstimate
    fresh: bool
    answered_before: frozenset[str]
    """Traces with a stored answer, which only another answer may replace."""

    def notice(self) -> str:
        done = f" Already done and left alone: {self.already_done:,}." if self.already_done else ""
        bound = "up to about" if isinstance(self.task, AttributionMethod) else "about"
        if isinstance(self.task, Judge) and (undefined := set(self.task.codebook.failures) - set(self.task.modes)):
            done += f" Not asked, for lack of a definition: {', '.join(sorted(mode.title for mode in undefined))}."
        if not self.trace_ids:
            return f"There is nothing to send.{done}"
        extras = " with their reference data" if self.task.with_reference else ""
        return (
            f"The text of {count(len(self.trace_ids), 'trace')}{extras} goes to "
            f"{self.task.endpoint.destination()}: {bound} {self.estimate.tokens:,} tokens in "
            f"{count(self.estimate.requests, 'request')}. {self.task.masker.summary()}{done}"
        )


def _cases(session: Session, task: ModelTask, selection: Selection) -> Iterator[Case]:
    if task.with_reference and (hidden := session.call(count_without_reference, selection)):
        raise NotAllowedError(f"A round that you are in hides the reference data of {count(hidden, 'selected trace')}.")
    for reading in iter_parsed_traces(session, selection):
        yield Case(reading.trace, reading.reference if task.with_reference else {})


def plan_run(
    session: Session,
    task: ModelTask,
    selection: Selection = EVERYTHING,
    *,
    limit: int | None = None,
    fresh: bool = False,
) -> RunPlan:
    """Leaves out traces that this model has answered under the same prompt, unless `fresh`.

    Those that a stopped run was to ask again are still to do. Those that failed come last, so that a `limit` gets on.
    """
    run_log = RunLog(session.folder / CACHE_FOLDER, task.annotator)
    again, failed = run_log.last("asked again"), run_log.last("failed")
    stored, times, titles = (
        session.call(stored_details, task.annotator, name) for name in ("fingerprint", "answered_at", "codebook")
    )
    waiting: dict[str, TokenEstimate] = {}
    done = untried = 0
    for case in _cases(session, task, selection):
        trace_id = case.trace.trace_id
        is_current = stored.get(trace_id) == task.fingerprint(case, titles.get(trace_id, ""))
        if is_current and times.get(trace_id, "") >= again.get(trace_id, "") and not fresh:
            done += 1
        elif limit is None or untried < limit:
            waiting[trace_id] = task.estimate(task.masked(case))
            untried += trace_id not in failed
    chosen = tuple(sorted(waiting, key=lambda trace_id: failed.get(trace_id, ""))[:limit])
    return RunPlan(
        task, chosen, done, sum((waiting[trace_id] for trace_id in chosen), TokenEstimate()), fresh, frozenset(stored)
    )


@dataclass(frozen=True)
class Problem:
    trace_id: str
    name: str
    reason: str


@dataclass
class ModelRun:
    """A plan being carried out. Another thread may read the counts, and may `cancel`."""

    plan: RunPlan
    workers: int = WORKERS
    answered: int = 0
    labels: int = 0
    unsupported: int = 0
    shortened: int = 0
    problems: list[Problem] = field(default_factory=list)
    """Traces that got no usable answer."""
    usage: ModelUsage = field(default_factory=ModelUsage)
    stopped_by: str = ""
    """Why the run ended early, if it did."""
    kept: list[Review] | None = None
    """If given, the answers go here and are not stored."""
    _silent: int = 0

    @property
    def done(self) -> int:
        return self.answered + len(self.problems)

    def cancel(self) -> None:
        self.stopped_by = self.stopped_by or "It was cancelled."

    def run(self, session: Session, progress: Callable[[int, int], None] | None = None) -> None:
        """Each review is stored as it arrives, so a run that is killed loses only the requests in flight."""
        from masft_core.assist.llm.client import ChatClient

        if not session.actor.lead:
            raise NotAllowedError("Only a study lead can send traces to a model.")
        task, total = self.plan.task, len(self.plan.trace_ids)
        run_log = RunLog(session.folder / CACHE_FOLDER, task.annotator)
        if self.plan.fresh:
            run_log.note("asked again", self.plan.trace_ids)
        again = run_log.last("asked again")
        since = max((again.get(trace_id, "") for trace_id in self.plan.trace_ids), default="")
        client = ChatClient(task.endpoint, AnswerCache(session.folder / CACHE_FOLDER, since=since), self.usage)
        cases = _cases(session, task, Selection(trace_ids=self.plan.trace_ids))
        results: queue.SimpleQueue[tuple[Case, Review | Exception]] = queue.SimpleQueue()
        in_flight = 0
        try:
            while not self.stopped_by:
                for case in islice(cases, self.workers - in_flight):
                    # Not a pool: its threads are joined at exit, and a hanging server would hold up Ctrl+C.
                    threading.Thread(target=_answer, args=(task, case, client, results), daemon=True).start()
                    in_flight += 1
                if not in_flight:
                    break
                with suppress(queue.Empty):
                    case, result = results.get(timeout=0.1)
                    in_flight -= 1
                    self._take(session, case, result, run_log)
                if progress:
                    progress(self.done, total)
        except MasftError as error:
            self.stopped_by = str(error)
        finally:
            client.close()

    def _take(self, session: Session, case: Case, result: Review | Exception, run_log: RunLog) -> None:
        self._silent = self._silent + 1 if isinstance(result, NoReplyError) else 0
        turns_versions = {case.trace.trace_id: case.trace.turns_version}
        if isinstance(result, Review):
            result.details["answered_at"] = now()
            if self.kept is None:
                session.call(save_reviews, [result], turns_versions)
            else:
                self.kept.append(result)
            self.answered += 1
            self.labels += len(result.labels)
            self.unsupported += sum(label.support == "unsupported" for label in result.labels)
            self.shortened += "shortened" in result.details
            return
        if not isinstance(result, BadAnswerError | NoReplyError):
            raise result
        self.problems.append(Problem(case.trace.trace_id, case.trace.name, str(result)))
        run_log.note("failed", [case.trace.trace_id])
        is_first = case.trace.trace_id not in self.plan.answered_before
        if is_first and isinstance(result, BadAnswerError) and isinstance(self.plan.task, AttributionMethod):
            session.call(save_reviews, [self.plan.task.unanswered(case, str(result))], turns_versions)
        if self._silent >= GIVE_UP_AFTER:
            self.stopped_by = f"{GIVE_UP_AFTER} traces in a row got no reply."

    def summary(self) -> str:
        total = len(self.plan.trace_ids)
        text = f"{self.plan.task.annotator} answered for {self.answered:,} of {total:,} traces."
        if isinstance(self.plan.task, Judge):
            text += f" Suggestions: {self.labels:,}, of which {self.unsupported:,} unsupported."
        return f"{text} Replies: {self.usage.replies:,} from the server, {self.usage.cached:,} from the cache."

    def warnings(self) -> list[str]:
        found = [f"The run stopped early. {self.stopped_by}"] if self.stopped_by else []
        if left := len(self.plan.trace_ids) - self.answered:
            how = "Run it again, without asking afresh," if self.plan.fresh else "Run it again"
            found.append(f"Traces left without an answer: {left:,}. {how} to ask only about those.")
        return found + self.remarks()

    def remarks(self) -> list[str]:
        """What holds for the answers that were given."""
        found = []
        if self.usage.cut:
            found.append(
                f"The server cut {count(self.usage.cut, 'prompt')} short. Those answers were thrown away, and asked "
                "for in smaller windows. To save the time, give its real context size, or raise that on the server."
            )
        if self.shortened:
            found.append(f"Traces whose task or reference data was shortened to fit the context: {self.shortened:,}.")
        return found


def _answer(
    task: ModelTask, case: Case, asker: Asker, results: "queue.SimpleQueue[tuple[Case, Review | Exception]]"
) -> None:
    try:
        results.put((case, task.review(case, asker)))
    except Exception as error:  # Handed to the run's own thread, which raises what it does not expect.
        results.put((case, error))
