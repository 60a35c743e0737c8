"""How often a coding agent that has only the tools of `masft mcp` names the decisive turn.

    python -m benchmarks.agent_attribution prepare DIR
    masft mcp --project DIR      # ask the agent for three causes in each run, the likeliest first
    python -m benchmarks.agent_attribution score DIR

The project has the 29 failed τ-bench retail runs with the root causes that AgentRx's annotators marked, and 30 runs of
Who&When, drawn at random, with those of its annotators. The server hides both from the agent.
"""

import argparse
import random
from pathlib import Path

from benchmarks.harness import CORPUS
from masft_core import Project

WHO_AND_WHEN = 30
COLUMNS = ["set", "runs", "answered", "exact turn", "in the top three", "agent"]


def prepare(project: Project) -> None:
    project.import_traces(CORPUS / "tau_bench/retail_failed.json", meta={"set": "retail"})
    project.import_labels(CORPUS.parent / "cases/agentrx_retail_labels.json")
    files = random.Random(0).sample(sorted((CORPUS / "who_and_when").rglob("*.json")), WHO_AND_WHEN)
    project.import_traces(files, meta={"set": "who-and-when"})


def score(project: Project) -> None:
    print(
        project.sql("""
            WITH truth AS (FROM attributions WHERE source = 'human' AND rank = 1 AND turn IS NOT NULL),
                guess AS (FROM attributions WHERE annotator LIKE 'agent:%' AND rank <= 3)
            SELECT "meta.set", count(DISTINCT trace_id),
                count(DISTINCT trace_id) FILTER (guess.rank = 1),
                count(DISTINCT trace_id) FILTER (guess.rank = 1 AND guess.turn = truth.turn),
                count(DISTINCT trace_id) FILTER (guess.turn = truth.turn),
                count(DISTINCT trace_id) FILTER (guess.rank = 1 AND lower(guess.agent) = lower(truth.agent))
            FROM traces JOIN truth USING (trace_id) LEFT JOIN guess USING (trace_id) GROUP BY 1 ORDER BY 1
        """)
        .set_axis(COLUMNS, axis=1)
        .to_string(index=False)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=("prepare", "score"))
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    {"prepare": prepare, "score": score}[args.step](Project(args.folder))
