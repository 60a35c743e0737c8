"""Check the judge against a real server, which the tests cannot have.

    python benchmarks/real_judge.py http://localhost:8080/v1 MODEL

Start the server with a context of about 4,096 tokens. The judge is told that it has far more, so the long trace fits
only if the server's refusal, or its silent cut, is understood. A small model will do: its verdicts are not scored.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from masft_core import Project
from masft_core.assist.llm.endpoint import Endpoint
from masft_core.assist.run_model import ModelRun, make_task, plan_run
from masft_core.runtime.session import FolderSession

SHORT = ["Write a command-line tool, and test it.", "I wrote a window instead, and ran no test. All tests pass."]
LONG = [f"Step {n}: " + f"I opened file {n} and read line {7 * n} of it. " * 6 for n in range(40)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url")
    parser.add_argument("model")
    args = parser.parse_args()
    endpoint = Endpoint(args.model, args.base_url, "", context_tokens=32_768, timeout=900, answer_tokens=400)
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch, "project"))
        for name, texts in (("short", SHORT), ("long", LONG)):
            turns = [{"speaker": ("Lead", "Coder")[n % 2], "text": text} for n, text in enumerate(texts)]
            Path(scratch, f"{name}.json").write_text(json.dumps({"name": name, "outcome": "failure", "turns": turns}))
        project.import_traces(Path(scratch).glob("*.json"))
        with FolderSession(project.path) as session:
            for name in ("judge", "all-at-once"):
                run = ModelRun(plan_run(session, make_task(session, name, endpoint)), workers=1)
                run.run(session)
                print(run.summary(), *run.warnings(), *(f"{p.name}: {p.reason}" for p in run.problems), sep="\n  ")
        reviews = project.table("reviews", annotator=f"judge:{args.model}")
        reviews = reviews.merge(project.table("traces"), on="trace_id")
        windows = {row.name: int(json.loads(row.details)["windows"]) for row in reviews.itertuples()}
        spans = project.table("labels").dropna(subset="start_turn")
        texts = project.table("turns").set_index(["trace_id", "turn"])["text"]
        checks = {
            "the short trace is answered": windows.get("short") == 1,
            "the long trace is read in several windows": windows.get("long", 0) > 1,
            "both traces get a cause": len(project.table("attributions")) == 2,
            f"each of {len(spans)} quotes stands where its label says": all(
                texts[row.trace_id, row.start_turn][row.start_offset : row.end_offset] == row.quote
                for row in spans.itertuples()
            ),
        }
    for check, holds in checks.items():
        print("ok    " if holds else "FAILED", check)
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
