"""The coefficients against published examples, other libraries and direct readings of their definitions."""

import json
import warnings
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, f1_score
from statsmodels.stats import inter_rater

from masft_core.reports.agreement import bootstrap, measures
from masft_core.reports.agreement.marks import Marks, Spans, trace_answers
from masft_core.reports.agreement.panels import Panels
from masft_core.reports.agreement.rows import AgreementRows, as_frame

MODES = ["c", "k"]
SCOPES = {"all": MODES, "c": ["c"], "k": ["k"]}


@pytest.fixture(scope="module")
def known():
    return json.loads(Path(__file__).with_name("agreement_known_answers.json").read_text())


def tally(items):
    counts = np.array([[list(item).count(answer) for answer in range(1, 6)] for item in items])
    return measures.AgreementSums.of(measures.item_sums(counts).sum(axis=0))


def panels_of(verdicts):
    """`verdicts` is indexed by trace, annotator and mode."""
    trace, annotator = (index.ravel() for index in np.indices(verdicts.shape[:2]))
    matrix = pd.DataFrame(verdicts.reshape(-1, 2), columns=MODES).assign(
        trace_id=[f"t{number:05}" for number in trace], annotator=[f"a{number}" for number in annotator]
    )
    return Panels(matrix.assign(review_id=matrix.index, round="", finished_at="", has_spans=True), MODES)


def figures(rows):
    return as_frame(rows).assign(annotators=lambda rows: rows["annotators"].map("+".join))


def value(rows, mode, measure, annotators=None):
    found = rows[(rows["mode"] == mode) & (rows["measure"] == measure)]
    return (found[found["annotators"] == annotators] if annotators else found)["value"].item()


def close_to(reference):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pytest.approx(reference(), nan_ok=True, abs=1e-9)


def test_published_nominal_examples(known):
    cohen, fleiss, missing = known["cohen_1960_p45"], known["fleiss_1971_p379"], known["krippendorff_2004_p230"]
    assert measures.cohen_kappa(np.array(cohen["table"])) == pytest.approx(cohen["recomputed"])
    assert measures.fleiss_kappa(tally(fleiss["rows"])) == pytest.approx(fleiss["recomputed"])
    with_gaps = tally(zip(*missing["raters"], strict=True))
    assert measures.krippendorff_alpha(with_gaps) == pytest.approx(missing["recomputed"])
    assert measures.gwet_ac1(with_gaps) == pytest.approx(known["gwet_ac1_irrcac_docs_same_data"]["recomputed"])


def test_published_unitizing_example(known):
    example = known["alpha_u_krippendorff_2004_p254"]
    units = [
        (review, mode, start - example["begin"], start - example["begin"] + length)
        for mode, code in enumerate(MODES)
        for review, observer in enumerate(example[code])
        for start, length in observer
    ]
    panels = panels_of(np.ones((1, 2, 2)))
    marks = Marks(panels, np.ones((2, 2), dtype=bool), np.array([example["length"]]), np.array(units).T)
    rows = figures(AgreementRows(panels, SCOPES).span_rows([marks]))
    for mode, name in (("c", "c"), ("k", "k"), ("all", "joint")):
        assert value(rows, mode, "unitizing_alpha") == pytest.approx(example["recomputed"][name])
    assert value(rows, "c", "overlap_f1") == pytest.approx(4 / 5)


def alpha_by_definition(items):
    items = [answers for item in items if len(answers := item[~np.isnan(item)]) >= 2]
    pool = np.concatenate([[], *items])
    observed = sum((a != b) / (len(item) - 1) for item in items for a, b in permutations(item, 2))
    expected = sum(a != b for a, b in permutations(pool, 2))
    return 1 - observed * (len(pool) - 1) / expected if expected else np.nan


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(1, 25), st.integers(2, 4), st.sampled_from([0.03, 0.3, 0.9]), st.booleans())
def test_trace_figures_match_scikit_learn_and_statsmodels(seed, traces, team, prevalence, gaps):
    random = np.random.default_rng(seed)
    verdicts = (random.random((traces, team, 2)) < prevalence).astype(float)
    verdicts[random.random(verdicts.shape) < 0.3 * gaps] = np.nan
    panels = panels_of(verdicts)
    rows = figures(AgreementRows(panels, SCOPES).verdict_rows([trace_answers(panels)], "trace"))
    for scope, items in (("c", verdicts[..., 0]), ("all", np.vstack([verdicts[..., 0], verdicts[..., 1]]))):
        kappas = []
        for a, b in zip(*np.triu_indices(team, 1), strict=True):
            both = items[:, [a, b]][~np.isnan(items[:, [a, b]]).any(axis=1)].T
            kappas.append(value(rows, scope, "cohen_kappa", f"a{a}+a{b}"))
            assert kappas[-1] == close_to(lambda both=both: cohen_kappa_score(*both) if both.size else np.nan)
        assert value(rows, scope, "mean_cohen_kappa") == close_to(lambda kappas=kappas: np.nanmean(kappas))
        assert value(rows, scope, "krippendorff_alpha") == close_to(lambda items=items: alpha_by_definition(items))
        if not gaps:
            table = inter_rater.aggregate_raters(items.astype(int), n_cat=2)[0]
            assert value(rows, scope, "fleiss_kappa") == close_to(lambda table=table: inter_rater.fleiss_kappa(table))
        if not gaps and team == 2:
            f1 = close_to(lambda items=items: f1_score(*items.T, zero_division=np.nan))
            assert value(rows, scope, "positive_agreement") == f1
            assert value(rows, scope, "raw_agreement") == pytest.approx(np.mean(items[:, 0] == items[:, 1]))


def unitizing_by_definition(observers, length):
    """Observed and expected disagreement, from each observer's list of (start, end)."""
    sections = []
    for units in observers:
        edges = [0, *(edge for unit in units for edge in unit), length]
        sections.append([(edges[i], edges[i + 1], i % 2) for i in range(len(edges) - 1)])
    observed = 0
    for one, other in permutations(sections, 2):
        for b, e, unit in one:
            for b2, e2, unit2 in other:
                if unit and unit2 and b < e2 and b2 < e:
                    observed += (b - b2) ** 2 + (e - e2) ** 2
                elif unit and not unit2 and b2 <= b and e <= e2:
                    observed += 2 * (e - b) ** 2
    sizes, gaps = ([e - b for one in sections for b, e, unit in one if unit == wanted] for wanted in (1, 0))
    m = len(observers)
    chance = sum(
        (len(sizes) - 1) / 3 * (2 * s**3 - 3 * s**2 + s) + s**2 * sum(gap - s + 1 for gap in gaps if gap >= s)
        for s in sizes
    )
    expected = 2 / length * chance / (m * length * (m * length - 1) - sum(s * (s - 1) for s in sizes))
    return np.array([observed / (m * (m - 1) * length**2), expected]) * length**2


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(2, 3))
def test_turn_and_span_figures_match_their_definitions(seed, traces, team):
    random = np.random.default_rng(seed)
    turns, width = 6, 5
    labels, verdicts = [], np.zeros((traces, team, 2))
    in_turn = np.zeros((team, traces, turns), dtype=int)
    sums = np.zeros(2)
    for trace in range(traces):
        observers = []
        for annotator in range(team):
            edges = np.sort(random.choice(turns * width, 2 * random.integers(0, 4), replace=False))
            observers.append(edges.reshape(-1, 2).tolist())
            for start, end in observers[-1]:
                # The second label repeats a part of the first, which must change nothing.
                for stop in (end, start + 1):
                    labels.append((trace * team + annotator, 0, *divmod(start, width), *divmod(stop, width)))
                verdicts[trace, annotator, 0] = 1
                in_turn[annotator, trace, start // width : (end - 1) // width + 1] = 1
        sums += unitizing_by_definition(observers, turns * width)
    panels = panels_of(verdicts)
    columns = ["review", "mode", "start_turn", "start_offset", "end_turn", "end_offset"]
    spans, report = Spans(panels, pd.DataFrame(labels, columns=columns)), AgreementRows(panels, SCOPES)
    by_turn = figures(report.verdict_rows([spans.by_turn(pd.Series(turns, index=panels.trace_ids)).answers()], "turn"))
    flat = in_turn.reshape(team, -1)
    assert value(by_turn, "c", "cohen_kappa", "a0+a1") == close_to(lambda: cohen_kappa_score(flat[0], flat[1]))
    table = inter_rater.aggregate_raters(flat.T, n_cat=2)[0]
    assert value(by_turn, "c", "fleiss_kappa") == close_to(lambda: inter_rater.fleiss_kappa(table))
    lengths = pd.DataFrame({"trace_id": np.repeat(spans.marked_trace_ids, turns), "length": width})
    by_span = figures(report.span_rows([spans.by_character(lengths)]))
    assert value(by_span, "c", "unitizing_alpha") == close_to(lambda: 1 - sums[0] / sums[1])


@pytest.mark.parametrize("traces", [400, 8 * bootstrap.MAX_BLOCKS])
def test_the_interval_is_as_wide_as_theory_says_and_repeats(traces):
    random = np.random.default_rng(1)
    truth = random.random((traces, 1, 2)) < 0.4
    verdicts = (truth ^ (random.random((traces, 2, 2)) < 0.1)).astype(float)
    panels = panels_of(verdicts)
    rows, again = (
        as_frame(AgreementRows(panels, SCOPES).verdict_rows([trace_answers(panels)], "trace")) for _ in range(2)
    )
    assert rows.equals(again)
    row = rows[(rows["mode"] == "c") & (rows["measure"] == "cohen_kappa")].iloc[0]
    theory = inter_rater.cohens_kappa(pd.crosstab(*verdicts[..., 0].T).to_numpy())
    assert row["ci_low"] < row["value"] < row["ci_high"]
    assert row["ci_high"] - row["ci_low"] == pytest.approx(theory.kappa_upp - theory.kappa_low, rel=0.12)
