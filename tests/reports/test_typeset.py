import shutil
import subprocess

import pandas as pd
import pytest

from masft_core.access.selection import EVERYTHING
from masft_core.reports.charts.typeset import for_a_paper, latex, markdown
from masft_core.reports.registry import run_report
from tests.support import add_review, add_trace

TABLE = pd.DataFrame({"group": ["a_b | 5% <i>", "007"], "ci_low": [0.12345, None]})


def test_names_stay_text_and_unknown_stays_empty():
    assert [line.split() for line in markdown(TABLE).splitlines()[2:]] == [
        ["|", "a_b", r"\|", "5%", r"\<i\>", "|", "0.123", "|"],
        ["|", "007", "|", "|"],
    ]
    assert all(part in latex(TABLE) for part in (r"\toprule", r"ci\_low", r"a\_b", r"5\%", "007", r"\bottomrule"))


def test_a_latex_row_never_starts_with_what_the_row_before_would_take():
    rows = latex(pd.DataFrame({"[system]": ["*star", "[base]", "a|b"]})).splitlines()
    assert [row.split()[0] for row in rows if row.endswith("\\\\")] == [
        "{}[system]",
        "{}*star",
        "{}[base]",
        r"a\textbar{}b",
    ]


@pytest.fixture
def reports(lead):
    for number in range(8):
        system, outcome = ("τ-bench", "[a_b] & 5% #1 {é} ~^\\ $")[number % 2], ("success", "failure")[number < 3]
        trace_id = add_trace(lead, f"run {number}", system=system, outcome=outcome, task=f"task {number // 4}")
        add_review(lead, trace_id, "ann", ["FM-1.1", "FM-1.3"][: number % 3])
    options = {"distribution": {}, "reliability": {}, "cooccurrence": {}, "interaction": {}}
    options |= {"systems": {"by": "system"}, "compare": {"by": "system"}}
    return {name: for_a_paper(run_report(lead, name, EVERYTHING, given)) for name, given in options.items()}


def test_a_papers_table_has_the_figure_its_n_and_its_interval(reports):
    assert list(reports["distribution"]) == ["Mode", "Traces", "n", "Prevalence", "95% CI", "Share of failures"]
    assert list(reports["distribution"].iloc[0])[:4] == ["FM-1.1 Disobey task specification", 5, 8, 0.625]
    assert list(reports["reliability"]) == ["k", "Tasks", "pass^k", "95% CI", "pass@k", "95% CI"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_the_tables_compile(reports, tmp_path):
    body = "\n\n".join(map(latex, reports.values()))
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout[-2000:]
