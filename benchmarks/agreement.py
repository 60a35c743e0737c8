"""The time that agreement takes in a large team, and how often its interval holds the true kappa."""

import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import large_study, scale
from masft_core.reports.agreement.marks import trace_answers
from masft_core.reports.agreement.panels import Panels
from masft_core.reports.agreement.rows import AgreementRows
from masft_core.runtime.workspace import Workspace

TRACES, TEAM = 200, 50
TRIALS, PREVALENCE, ERROR = 500, 0.3, 0.1


def reviews_in_pairs(traces: int) -> pd.DataFrame:
    number = np.arange(2 * traces)
    keys = {"review_id": [f"r{n:020x}" for n in number], "trace_id": [f"t{n // 2:020x}" for n in number]}
    return pd.DataFrame(keys).assign(annotator=(number % 2).astype(str), round="", finished_at="", has_spans=True)


def large_team() -> float:
    """The seconds that the Agreement page takes after a save, timed as in `scale`."""
    team = [*large_study.TEAM, *(f"colleague-{number}" for number in range(TEAM - len(large_study.TEAM)))]
    with tempfile.TemporaryDirectory() as scratch:
        large_study.build(Path(scratch), TRACES, team=team, per_trace=TEAM)
        with closing(Workspace(Path(scratch))) as workspace:
            return scale.time_pages([workspace])[0]["agreement, lead"]


def coverage(traces: int) -> float:
    """Two annotators each get the truth about one mode wrong with probability `ERROR`."""
    rng, matrix = np.random.default_rng(0), reviews_in_pairs(traces)
    says_present = PREVALENCE * (1 - ERROR) + (1 - PREVALENCE) * ERROR
    truth = 1 - ERROR * (1 - ERROR) / (says_present * (1 - says_present))
    held = 0
    for _ in range(TRIALS):
        matrix["mode"] = np.repeat(rng.random(traces) < PREVALENCE, 2) ^ (rng.random(2 * traces) < ERROR)
        panels = Panels(matrix, ["mode"])
        row = AgreementRows(panels, {"mode": ["mode"]}).verdict_rows([trace_answers(panels)], "trace")[0]
        held += row.get("ci_low", np.nan) <= truth <= row.get("ci_high", np.nan)
    return held / TRIALS


if __name__ == "__main__":
    print(f"{TEAM} annotators who all reviewed {TRACES} traces: {large_team():.2f} s")
    for traces in (5, 20, 50, 200, 3000):
        print(f"{traces:5} traces: the interval holds the true kappa in {coverage(traces):.0%} of {TRIALS} studies")
