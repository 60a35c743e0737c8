import random

from masft_core.model import RunPart, Turn
from masft_core.review.transcript_view.folds import find_folds
from masft_core.review.transcript_view.plain_text import text_blocks


def plain_text(turns, folds):
    return "".join(block.text for block in text_blocks(turns, folds, range(len(turns)), {}))


def lines(stem, count=6):
    return "".join(f"{stem} is on line number {n} of this text\n" for n in range(count))


def printed(*turns):
    turns = [Turn("AB"[n % 2], turn) if isinstance(turn, str) else turn for n, turn in enumerate(turns)]
    return plain_text(turns, find_folds(turns, True)).splitlines()


def test_repeated_lines_fold_inside_a_turn_and_name_their_source():
    assert printed(lines("x"), f"new\n{lines('x')}also new")[7:] == [
        "[1] B",
        "new",
        "⋯ 6 lines as in turn 0",
        "also new",
    ]


def test_neighbouring_folds_share_one_row():
    noise = [Turn("log", "tick", "log"), Turn("system", "Be brief.", "system")]
    assert printed(lines("x"), *noise, lines("x"), "end")[7:] == [
        "[1–3] ⋯ 1 log; 1 system prompt; B as in turn 0",
        "[4] A",
        "end",
    ]


def test_a_near_repeat_shows_its_changed_line_even_if_another_turn_had_it():
    failed, written = "the write has failed again\n", "the write has succeeded\n"
    rows = printed(written, lines("x", 9) + failed, lines("x", 9) + written)
    assert rows[-2:] == ["⋯ 9 lines as in turn 1", written.strip()]


def test_what_only_a_folded_prompt_said_is_new():
    assert printed(Turn("system", lines("x"), "system"), lines("x"))[2:] == lines("x").splitlines()


def test_no_new_line_is_folded_and_later_turns_change_nothing():
    chance = random.Random(1)
    pool = ["", "}", "ok", "  ok", "no", *lines("x").splitlines()]
    folded = 0
    for _ in range(300):
        turns = [Turn("A", "\n".join(chance.choices(pool, k=chance.randrange(9)))) for _ in range(6)]
        folds = find_folds(turns, True)
        assert find_folds(turns[:3], True) == folds[:3]
        for number, turn in enumerate(turns):
            for run in folds[number].seen:
                earlier = "\n".join(each.text for each in turns[:number]).split("\n") + turn.text[: run.start].split(
                    "\n"
                )
                assert set(filter(None, turn.text[run.start : run.end].split("\n"))) <= set(earlier)
                assert all(place < (number, run.end) for place in run.sources)
                folded += 1
    assert folded > 200


def test_an_abandoned_branch_is_folded_and_what_follows_does_not_repeat_it():
    turns = [Turn("A", text) for text in ("Go.", lines("first"), "No.", lines("first"))]
    folds = find_folds(turns, True, [RunPart("abandoned", "Abandoned branch", 1, 2)])
    assert [fold.whole for fold in folds] == ["", "abandoned", "abandoned", ""]
    assert "[1–2] ⋯ 2 turns abandoned by a rewind" in plain_text(turns, folds)
