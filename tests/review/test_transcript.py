import pytest

from masft_core import Project
from masft_core.access.traces import get_trace
from masft_core.importing.traces.files import import_traces
from masft_core.model import Turn
from masft_core.review.opening import Request, review_view
from masft_core.review.transcript_view import shown_turns
from masft_core.review.transcript_view.folds import find_folds
from masft_core.runtime.session import FolderSession
from tests.review.transcript_view.test_folds import plain_text
from tests.support import add_trace, masft


def rows(text):
    return [line.rstrip() for line in text.split("\n") if line.strip()]


@pytest.mark.parametrize(
    ("file", "most"),
    [
        ("hyperagent_log/astropy__astropy-7746.log", 0.21),
        ("hyperagent_log/django__django-11283.log", 0.30),
        ("chatdev/designdream_17k_lines.log", 0.06),
        ("chatdev/timer_crlf.log", 0.10),
        ("who_and_when/Hand-Crafted/51.json", 0.76),
    ],
)
def test_folds_leave_few_rows_of_a_real_log_and_every_line_once(lead, corpus, file, most):
    trace_id = import_traces(lead, [corpus / file]).rows[0].trace_id
    turns = lead.call(get_trace, trace_id).turns
    printed = rows(plain_text(turns, find_folds(turns, True)))
    assert len(printed) <= most * sum(len(rows(turn.text)) for turn in turns)
    assert {row for turn in turns if turn.kind not in ("system", "log") for row in rows(turn.text)} <= set(printed)


def test_the_first_screen_has_the_folds_of_the_whole_trace(lead):
    texts = [
        f"new in turn {n}\n" + "".join(f"line {n % 3} {m} comes round again\n" for m in range(3)) for n in range(60)
    ]
    trace_id = add_trace(lead, turns=texts)
    first = lead.call(review_view, Request(trace_id=trace_id, turn=10))["window"]
    assert first["turns"] == lead.call(shown_turns.later_window, trace_id, 6)["turns"][:40]
    assert [(run.lines, run.sources) for run in first["turns"][4]["seen"]] == [(3, [(1, 14)])]
    assert first["styles"][10] == lead.call(shown_turns.styles_of, trace_id, [10, 99])[10]


def test_show_prints_folds_or_everything_and_steers_no_terminal(tmp_path):
    with FolderSession(tmp_path / "project") as session:
        trace_id = add_trace(
            session, turns=[Turn("system", "Be brief.", "system"), Turn("A", "a\r\n\x1b[2Jb", recipient="B")]
        )
    printed = masft("show", trace_id, project=tmp_path / "project").stdout
    assert printed.endswith("\n\n[0] system\nBe brief.\n[1] A → B\na\n\ufffd[2Jb\n")
    assert Project(tmp_path / "project").show(trace_id, all=True) == "[0] system\nBe brief.\n[1] A → B\na\r\n\x1b[2Jb\n"
