from masft_core import Project
from masft_core.model import Trace, Turn
from masft_core.review.transcript_view.reader_text import turn_blocks

PROSE = "".join(f"This is sentence number {n} of the instructions.\n" for n in range(10))
CODE = "".join(f"total_{n} = compute_the_total({n})\n" for n in range(20))


def printed(*turns):
    return [block.text for block in turn_blocks(Trace(list(turns)), range(len(turns)), folded=True)]


def test_the_system_prompt_shows_once():
    prompt = Turn("system", "Be brief.", "system")
    assert printed(prompt, Turn("A", "hi"), prompt)[::2] == ["[0] system\nBe brief.\n", "[2] ⋯ 1 system prompt\n"]


def test_revised_code_is_whole_while_repeated_prose_and_copies_fold():
    revised = f"```python\n{CODE.replace('(7)', '(70)')}```\n"
    first = Turn("A", f"```python\n{CODE}```\n")
    blocks = printed(first, Turn("B", PROSE), Turn("A", revised), Turn("B", f"{PROSE}And one more thing."), first)
    assert revised in blocks[2]
    assert "⋯ 10 lines as in turn 1" in blocks[3]
    assert blocks[4] == "[4] ⋯ A as in turn 0\n"


def test_a_short_repeat_stays_since_it_may_be_the_evidence():
    click = "I clicked the link to the graveyard.\nThe page has 35 flavours.\nThe viewport shows 20% of it.\n"
    assert click in printed(Turn("A", click), Turn("B", "Go on."), Turn("A", f"{click}Nothing new."))[2]


def test_the_header_tells_failed_matches_unsaid_outputs_and_the_ending(tmp_path):
    project = Project(tmp_path)
    look_up, cancel = ({"tool": tool, "arguments": {"order": 7}} for tool in ("get_order", "cancel"))
    turns = [
        {"speaker": "A", "kind": "tool_call", **look_up},
        {"speaker": "tool", "kind": "tool_result", "text": "It costs 1200 and has 31 items."},
        {"speaker": "A", "kind": "tool_call", **cancel},
        {"speaker": "tool", "kind": "tool_result", "text": "Error: too late"},
        {"speaker": "A", "text": "It costs $1,200. Max rounds reached."},
    ]
    reference = {"Expected outputs": "- 1200\n- 31"}
    project.add_traces(
        [{"name": "run", "turns": turns, "expected": [look_up, look_up, cancel], "reference": reference}]
    )
    shown = project.show("run")
    assert "2 of 3 actions matched, but 1 of those failed" in shown
    assert shown.index("matched and failed, turn 2") < shown.index("made less often than expected (a look-up)")
    assert "1200: stands in turns 4" in shown and "31: never said" in shown
    assert "Ends in turn 4, A: It costs $1,200. Max rounds reached." in shown
