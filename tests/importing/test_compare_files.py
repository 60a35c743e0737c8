"""`masft compare` and `Project.compare`."""

import json

import pytest

from masft_core import MasftError, Project
from masft_core.cli import main
from tests.support import ROOT

BASELINE, VERIFIED = (ROOT / "sample_traces" / "bikeshare" / f"{name}.jsonl" for name in ("baseline", "with_verifier"))
KEY = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYzAb1"


def write(path, outcomes, task="Task {}", result="Done"):
    """The transcripts are the same in every file, whatever the outcomes."""
    runs = [
        {
            "task": task.format(number),
            "outcome": {"1": "success", "0": "failure", "?": "unknown"}[outcome],
            "turns": [
                {
                    "speaker": "A",
                    "kind": "tool_call",
                    "tool": "pay",
                    "arguments": {},
                    "input_tokens": 9,
                    "output_tokens": 1,
                },
                {"speaker": "tool", "kind": "tool_result", "text": result},
            ],
        }
        for number, outcome in enumerate(outcomes)
    ]
    path.write_text("\n".join(map(json.dumps, runs)), "utf-8")
    return path


def test_a_clear_regression_exits_3_and_nothing_is_stored(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["compare", str(VERIFIED), str(BASELINE)]) == 3
    printed = capsys.readouterr().out
    assert printed.startswith("## Success clearly fell")
    assert "| Success | 82.5% | 45.0% | −37.5 points |" in printed
    assert "| `different:refund_ride:amount` | 0 of 40 | 11 of 40 | +27.5 points | yes |" in printed
    assert main(["compare", str(BASELINE), str(VERIFIED), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["regression"], found["success"]["tasks"], len(found["flips"])) == (False, 10, 8)
    assert found["tokens"]["ci_low"] > 0
    assert not list(tmp_path.iterdir())


def test_equal_transcripts_on_both_sides_are_separate_runs_and_a_small_test_says_what_it_could_miss(tmp_path):
    found = Project.compare(write(tmp_path / "a.jsonl", "111100"), write(tmp_path / "b.jsonl", "110010?"))
    assert (found.before["runs"], found.after["runs"], found.regression) == (6, 7, False)
    assert found.flips[["task", "difference"]].to_numpy().tolist() == [["Task 2", -1], ["Task 3", -1], ["Task 4", 1]]
    assert found.could_have_missed == -found.success["ci_low"] > 1 / 6
    assert f"could have missed a drop of up to {100 * found.could_have_missed:.1f} points" in found.markdown
    assert "1 run has no known outcome" in found.markdown
    assert (found.tokens["before"], found.tokens["after"]) == (10, 10)


def test_without_outcomes_it_says_so_and_still_compares_signals(tmp_path):
    before, after = write(tmp_path / "a.jsonl", "?" * 12), write(tmp_path / "b.jsonl", "?" * 12, result="Error: late")
    found = Project.compare(before, after)
    assert not found.regression
    assert "Success cannot be compared" in found.markdown
    assert "| `error:late` | 0 of 12 | 12 of 12 | +100.0 points | yes |" in found.markdown


def test_trace_text_stays_text_and_secrets_are_masked(tmp_path):
    task = "{} `a` \\| @team <img src=x>\n# [b](http://c) " + KEY
    before = write(tmp_path / "a.jsonl", "11", task)
    after = write(tmp_path / "b.jsonl", "01", task, f"Error: bad key {KEY}")
    found = Project.compare(before, after)
    [row] = [line for line in found.markdown.splitlines() if "@team" in line]
    assert row.startswith("| `0 'a' \\| @team <img src=x> # [b](http://c) ")
    assert row.endswith("` | 1 of 1 | 0 of 1 |")
    assert KEY[4:16] not in found.markdown + json.dumps(found.to_dict())
    assert KEY in Project.compare(before, after, mask=False).markdown


def test_a_side_that_cannot_be_read_whole_is_refused(tmp_path):
    (tmp_path / "after").mkdir()
    before = write(tmp_path / "a.jsonl", "11")
    with pytest.raises(MasftError, match="holds no files"):
        Project.compare(before, tmp_path / "after")
    write(tmp_path / "after" / "good.jsonl", "11")
    (tmp_path / "after" / "broken.json").write_text('{"turns": [1,,')
    with pytest.raises(MasftError, match=r"broken\.json.*Nothing was compared"):
        Project.compare(before, tmp_path / "after")
