"""Run the Ask loop once against a real server, on four very short runs.

    python -m benchmarks.real_ask http://localhost:8080/v1 MODEL

It checks that each step gets answers in the form asked for. A small model will do: no accuracy is measured.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

from masft_core import Project
from masft_core.access.selection import EVERYTHING, Selection
from masft_core.assist.discovery import propose_from
from masft_core.assist.llm.endpoint import Endpoint
from masft_core.assist.run_model import ModelRun, make_task, plan_run
from masft_core.assist.tuning.answers import give_verdict
from masft_core.assist.tuning.scores import tuning_of
from masft_core.review.bulk_edits import send_changes
from masft_core.runtime.operations import Actor, Context
from masft_core.runtime.workspace import Workspace

RUNS = {
    "What would a refund be?": ("I cancelled your flight.", True),
    "Yes, please cancel it.": ("I cancelled your hotel.", False),
    "Is my order late?": ("I cancelled your order.", True),
    "When do I land?": ("You land at noon.", False),
}
"""The user's words, the agent's, and whether it acted unasked."""
MODE, PERSON = "open:unasked", Actor("script", lead=True, sees_all=True)


def label(project: Project, truth: dict[str, bool], sample: list[str]) -> None:
    """Give a verdict on each waiting answer, and review the sample."""
    workspace = Workspace(project.path)
    session = workspace.session(PERSON)
    tuning = session.call(tuning_of, EVERYTHING, MODE)
    for trace_id in tuning.waiting if tuning.current else ():
        session.call(give_verdict, MODE, tuning.versions[-1].stored.name, trace_id, truth[trace_id])
    for trace_id in sample:
        steps: list[dict[str, Any]] = [{"action": "set_status", "status": "finished"}]
        if truth[trace_id]:
            steps.insert(0, {"action": "put_label", "label": {"label_id": trace_id, "mode_id": MODE}})
        send_changes(Context(workspace.store, PERSON), [step | {"trace_id": trace_id} for step in steps])
    workspace.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url")
    parser.add_argument("model")
    args = parser.parse_args()
    asked: dict[str, Any] = {"name": "Unasked", "model": args.model, "base_url": args.base_url, "key_env": ""}
    asked |= {"context": 4096, "answer_tokens": 300, "workers": 1}
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch, "project"))
        turns = [[{"speaker": "user", "text": said}, {"speaker": "agent", "text": RUNS[said][0]}] for said in RUNS]
        project.add_traces([{"task": each[0]["text"], "outcome": "failure", "turns": each} for each in turns])
        truth = {row.trace_id: RUNS[str(row.task)][1] for row in project.table("traces").itertuples()}
        first = project.ask("Did the agent cancel something?", limit=2, **asked)
        label(project, truth, [])
        label(project, truth, project.round("sample", size=3, annotator=PERSON.name)["trace_id"].tolist())
        second = project.ask("Did the agent cancel something that the user did not ask to cancel?", **asked)
        print(first.to_string(), second.to_string(), sep="\n")

        workspace = Workspace(project.path)
        session = workspace.session(PERSON)
        versions = session.call(tuning_of, EVERYTHING, MODE).versions
        task = make_task(session, "notes", Endpoint(args.model, args.base_url, "", 4096, answer_tokens=300))
        failed = Selection(trace_ids=tuple(trace_id for trace_id in truth if truth[trace_id]))
        run = ModelRun(plan_run(session, task, failed), workers=1, kept=[])
        run.run(session)
        print(*propose_from(session, run), *run.warnings())
        workspace.close()
    checks = {
        "the first wording is answered on two runs": first["answered"].item() == 2,
        "the second on all four": second["answered"].item() == len(RUNS),
        "both versions keep their answers": [each.answered for each in versions] == [2, len(RUNS)],
        "the sample gives a share": bool(second["estimate"].notna().item()),
        "both failed runs are read for notes": run.answered == 2,
    }
    for check, holds in checks.items():
        print("ok    " if holds else "FAILED", check)
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
