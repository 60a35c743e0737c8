"""`Project`'s methods that run detectors, rankers and language models."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from masft_core import plugins
from masft_core.api import keywords
from masft_core.api.base import ProjectBase, frame_of
from masft_core.api.keywords import Paths
from masft_core.errors import UsageError
from masft_core.masking.options import Mask, masking_of

if TYPE_CHECKING:
    import pandas as pd

    from masft_core.access.selection import Selection
    from masft_core.assist.llm.endpoint import Endpoint

_ENDPOINT_OPTIONS = ("base_url", "key_env", "context", "answer_tokens", "timeout", "retries")
MODEL_OPTIONS = (*_ENDPOINT_OPTIONS, "workers", "with_reference", "limit", "fresh", "dry_run", "mask")


@dataclass(frozen=True)
class MachineRun:
    annotator: str
    traces: int
    """Those that were to be done."""
    answered: int
    already_done: int = 0
    estimated_tokens: int = 0
    version: str = ""
    """Of a judge's prompt."""


class MachineMethods(ProjectBase):
    def detect(
        self,
        detector: str | Callable[..., Any] | Iterable[str | Callable[..., Any]] | None = None,
        *,
        mode: str = "",
        plugin: Paths | None = None,
        **filters: Any,
    ) -> "pd.DataFrame":
        """Runs detectors: those that are named, [functions of your own](extending.md#a-detector), or all. `mode` is
        what those functions look for. Returns a row for each mode: `mode, findings, traces`.
        """
        import pandas as pd

        from masft_core.assist.run_detectors import run_detectors

        given = [detector] if isinstance(detector, str) or callable(detector) else list(detector or ())
        functions = [plugins.plugin_of(each, "detector") for each in given if callable(each)]
        own = {each.name: each for each in plugins.load("detector", keywords.plugins_in(plugin))}
        own |= {each.name: replace(each, mode=mode or each.mode) for each in functions}
        names = [*(each for each in given if isinstance(each, str)), *(each.name for each in functions)] or None
        selection = keywords.selection_of(filters, keywords.TRACE_FILTERS)
        with self._session() as session, self._progress("Detecting") as progress:
            found = run_detectors(
                session, selection, names, lambda done, total: progress(done / total, ""), list(own.values())
            )
        self._warn((), refused=found.faults)
        self._summarise(f"Traces checked: {found.traces:,}")
        rows = [(mode, findings, found.flagged[mode]) for mode, findings in found.findings.items()]
        return pd.DataFrame(rows, columns=["mode", "findings", "traces"])

    def judge(
        self,
        model: str,
        *,
        examples: bool = False,
        mode: str | None = None,
        round: str | None = None,
        labelled: bool = False,
        **options: Any,
    ) -> "pd.DataFrame":
        """Runs the LLM annotator. The model flags and trace filters are further keywords. Returns one row:
        `annotator, traces, answered, already_done, estimated_tokens, version`.
        """
        of_model = {name: options.pop(name) for name in MODEL_OPTIONS if name in options}
        selection = self._to_judge(options, round, labelled, mode)
        run = self._run_model("judge", model, selection, {"with_examples": examples, "mode": mode}, **of_model)
        return frame_of(MachineRun, [run])

    def ask(
        self,
        question: str,
        *,
        name: str,
        model: str,
        failure: bool | None = None,
        examples: bool = False,
        round: str | None = None,
        labelled: bool = False,
        **options: Any,
    ) -> "pd.DataFrame":
        """Adds a yes-or-no question to the codebook, or rewords the one of that name, and has a model answer it.
        It takes what `judge` does. To that row it adds the question's `mode`, the runs with a `yes`, and the
        `estimate, ci_low, ci_high, more_reviews` that a random sample gives. A dry run changes nothing.
        """
        from masft_core.assist.tuning.share import QuestionShare, question_share
        from masft_core.study.codebook_edits import word_question

        of_model = {key: options.pop(key) for key in MODEL_OPTIONS if key in options}
        question, name = keywords.one_text("question", question), keywords.one_text("name", name)
        if not (question.strip() and name.strip()):
            raise UsageError("Give a question, and a name for it. An empty question is never sent.")
        _endpoint(model, **{key: of_model[key] for key in _ENDPOINT_OPTIONS if key in of_model})
        selection, is_dry = self._to_judge(options, round, labelled, name), bool(of_model.get("dry_run"))
        with self._session() as session:
            mode = session.call(word_question, name, question, failure, dry_run=is_dry)
        run = self._run_model("judge", model, selection, {"with_examples": examples, "mode": mode}, **of_model)
        share = QuestionShare(0, 0, [])
        if not is_dry and (run.answered or run.already_done):
            with self._session() as session:
                filtered = keywords.selection_of(options, keywords.TRACE_FILTERS)
                share = session.call(question_share, filtered, mode.id, f"{run.annotator}#{run.version}")
            self._summarise("\n".join(share.sentences))
        figures = frame_of(QuestionShare, [share])[["estimate", "ci_low", "ci_high", "more_reviews"]].astype(float)
        return frame_of(MachineRun, [run]).assign(mode=mode.code, yes=share.flagged).join(figures)

    def _to_judge(self, filters: dict[str, Any], round: str | None, labelled: bool, mode: str | None) -> "Selection":
        selection = keywords.selection_of(filters, keywords.TRACE_FILTERS)
        if round is None and not labelled:
            return selection
        from masft_core.assist.tuning.scores import narrowed

        with self._session() as session:
            in_round = None if round is None else keywords.one_text("round", round)
            selection = session.call(narrowed, selection, in_round, bool(labelled), mode)
        if labelled and not selection.trace_ids:
            self._warn([f"People have a verdict{f' on “{mode}”' if mode else ''} on none of these traces."])
        return selection

    def attribute(
        self, method: str, *, model: str | None = None, include_unknown: bool = False, **options: Any
    ) -> "pd.DataFrame":
        """Predicts the responsible agent and the decisive turn of failed runs. It takes and returns what `judge` does.

        The methods `ranker` and `prior` need no model.
        """
        from masft_core.assist.run_attribution import ALL_METHODS, OFFLINE_METHODS, failed_only, run_offline
        from masft_core.assist.run_detectors import count_selected

        keywords.require_choice("method", method, ALL_METHODS)
        of_model = {name: options.pop(name) for name in MODEL_OPTIONS if name in options}
        if method not in OFFLINE_METHODS and not model:
            raise UsageError(f"{method} asks a language model, so it needs the name of one.")
        if method in OFFLINE_METHODS and any(of_model.get(name) for name in ("dry_run", "limit", "with_reference")):
            raise UsageError(f"A dry run, a limit and reference data do not apply to {method}.")
        asked = keywords.selection_of(options, keywords.TRACE_FILTERS)
        selection = failed_only(asked, include_unknown=include_unknown or "unknown" in asked.outcomes)
        with self._session() as session:
            left = count_selected(session, failed_only(asked, include_unknown=True)) - count_selected(
                session, selection
            )
        if left:
            self._warn(
                [f"Traces left out because their outcome is unknown: {left:,}. Add --include-unknown to take them too."]
            )
        if model and method not in OFFLINE_METHODS:
            return frame_of(MachineRun, [self._run_model(method, model, selection, {}, **of_model)])
        with self._session() as session, self._progress("Attributing") as progress:
            done = run_offline(session, method, selection, lambda done, total: progress(done / total, ""))
        self._summarise(done.summary())
        return frame_of(MachineRun, [MachineRun(method, done.traces, done.traces)])

    def _run_model(
        self,
        name: str,
        model: str,
        selection: "Selection",
        of_task: dict[str, Any],
        *,
        workers: int | None = None,
        with_reference: bool = False,
        limit: int | None = None,
        fresh: bool = False,
        dry_run: bool = False,
        mask: Mask = True,
        **of_endpoint: Any,
    ) -> MachineRun:
        from masft_core.assist.run_model import WORKERS, ModelRun, make_task, plan_run

        endpoint = _endpoint(model, **of_endpoint)
        workers = keywords.above_zero_or_none("workers", workers) or WORKERS
        with self._session() as session:
            task = make_task(
                session, name, endpoint, with_reference=with_reference, masking=masking_of(mask), **of_task
            )
            plan = plan_run(session, task, selection, limit=keywords.above_zero_or_none("limit", limit), fresh=fresh)
            run = ModelRun(plan, workers)
            if dry_run or not plan.trace_ids:
                self._summarise(plan.notice())
            else:
                self._remark(plan.notice())
                with self._progress("Asking") as progress:
                    run.run(session, lambda done, total: progress(done / total, f"{done:,} of {total:,} traces"))
                self._summarise(run.summary())
                problems = [f"{problem.name} ({problem.trace_id}): {problem.reason}" for problem in run.problems]
                self._warn(run.warnings() + problems)
        counts = len(plan.trace_ids), run.answered, plan.already_done, plan.estimate.tokens
        return MachineRun(task.annotator, *counts, task.version)


def _endpoint(
    model: str,
    base_url: str | None = None,
    key_env: str | None = None,
    context: int | None = None,
    answer_tokens: int | None = None,
    timeout: float | None = None,
    retries: int | None = None,
) -> "Endpoint":
    from masft_core.assist.llm.endpoint import Endpoint, configured_url

    given: dict[str, Any] = {
        "key_variable": key_env,
        "context_tokens": keywords.above_zero_or_none("context", context),
        "answer_tokens": keywords.above_zero_or_none("answer_tokens", answer_tokens),
        "timeout": None if timeout is None else keywords.number("timeout", timeout),
        "retries": None if retries is None else keywords.whole_number("retries", retries),
    }
    url = (base_url or configured_url()).rstrip("/")
    return Endpoint(model, url, **{name: value for name, value in given.items() if value is not None})
