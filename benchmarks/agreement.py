"""The time that agreement takes on a large study, and how often its interval holds the true kappa."""

import time

import numpy as np
import pandas as pd

from masft_core.analysis.agreement.comparison import ATTRIBUTION, UNITS, Comparison
from masft_core.analysis.agreement.marks import trace_marks
from masft_core.analysis.agreement.panels import Panels
from masft_core.analysis.agreement.report import Report
from masft_core.analysis.labelset import LabelSet
from masft_core.codebook import default_codebook

TRACES, LABELS, TURNS, TEAM = 100_000, 1_000_000, 20, 6
TRIALS, PREVALENCE, ERROR = 500, 0.3, 0.1


def reviews_in_pairs(traces: int) -> pd.DataFrame:
    number = np.arange(2 * traces)
    keys = {"review_id": [f"r{n:020x}" for n in number], "trace_id": [f"t{n // 2:020x}" for n in number]}
    return pd.DataFrame(keys).assign(annotator=(number % 2).astype(str), round="", finished_at="", has_spans=True)


def large_study() -> LabelSet:
    rng, codebook, matrix = np.random.default_rng(0), default_codebook(), reviews_in_pairs(TRACES)
    codes = pd.Index([mode.code for mode in codebook.modes])
    matrix["annotator"] = rng.random((TRACES, TEAM)).argsort()[:, :2].ravel().astype(str)
    review, mode, turn = (rng.integers(0, limit, LABELS) for limit in (len(matrix), len(codes), TURNS))
    verdicts = np.zeros((len(matrix), len(codes)))
    verdicts[review, mode] = 1
    matrix[codes] = verdicts
    labels = pd.DataFrame({"review_id": matrix["review_id"].array[review], "mode": codes[mode]}).assign(
        start_turn=turn, end_turn=turn, start_offset=rng.integers(0, 100, LABELS), end_offset=300
    )
    causes = matrix[["review_id"]].assign(rank=1, agent="Coder", turn=rng.integers(0, TURNS, len(matrix)))
    traces, unused = matrix[["trace_id"]].drop_duplicates().assign(n_turns=TURNS), pd.DataFrame()
    return LabelSet(codebook, traces, unused, labels, causes, matrix, unused, unused, frozenset())


def coverage(traces: int) -> float:
    """Two annotators each get the truth about one mode wrong with probability `ERROR`."""
    rng, matrix = np.random.default_rng(0), reviews_in_pairs(traces)
    says_present = PREVALENCE * (1 - ERROR) + (1 - PREVALENCE) * ERROR
    truth = 1 - ERROR * (1 - ERROR) / (says_present * (1 - says_present))
    held = 0
    for _ in range(TRIALS):
        matrix["mode"] = np.repeat(rng.random(traces) < PREVALENCE, 2) ^ (rng.random(2 * traces) < ERROR)
        panels = Panels(matrix, ["mode"])
        row = Report(panels, {"mode": ["mode"]}).verdict_rows(trace_marks(panels), "trace")[0]
        held += row.get("ci_low", np.nan) <= truth <= row.get("ci_high", np.nan)
    return held / TRIALS


if __name__ == "__main__":
    study = large_study()
    lengths = pd.DataFrame({"trace_id": study.traces["trace_id"].repeat(TURNS), "length": 400})
    for unit in (*UNITS, ATTRIBUTION):
        started = time.process_time()
        Comparison(study, study.matrix, lambda _: lengths).figures(unit)
        print(f"{unit:12} {time.process_time() - started:.1f} s of processor time")
    for traces in (5, 20, 50, 200, 3000):
        print(f"{traces:5} traces: the interval holds the true kappa in {coverage(traces):.0%} of {TRIALS} studies")
