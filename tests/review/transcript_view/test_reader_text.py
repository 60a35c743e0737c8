from masft_core.model import Trace, Turn
from masft_core.review.transcript_view.reader_text import turn_blocks

PROSE = "".join(f"This is sentence number {n} of the instructions.\n" for n in range(5))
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
    assert "⋯ 5 lines as in turn 1" in blocks[3]
    assert blocks[4] == "[4] ⋯ A as in turn 0\n"
