import random
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from masft_core.model import ToolCall, Turn
from masft_core.review.alignment import WINDOW, align, differing_words


def run(*texts):
    return [Turn("A", text) for text in texts]


def test_a_reworded_turn_stays_level_with_its_like_past_one_that_was_put_in():
    own = run("hello", "your flight leaves on Monday at nine", "bye")
    other = run("hello", "one moment please", "your flight leaves on Friday at nine", "bye")
    assert align(own, other) == [(0, 0, True), (1, 2, False), (2, 3, True)]


def test_a_call_and_its_result_meet_those_of_the_same_tool():
    def calling(*tools):
        turns = [Turn("A", f"text{random.Random(n).random()}", kind) for n in tools for kind in ("tool_call", "log")]
        return turns, [ToolCall(2 * place, "A", tool[0], "", 2 * place + 1) for place, tool in enumerate(tools)]

    (own, own_calls), (other, other_calls) = calling("b1"), calling("a2", "b2")
    assert align(own, other, (own_calls, other_calls)) == [(0, 2, False), (1, 3, False)]


@pytest.mark.parametrize(("suffix", "detour"), [("", 5 * WINDOW), (" at another time", WINDOW // 4)])
def test_long_runs_find_each_other_again_after_a_detour(suffix, detour):
    rng = random.Random(0)
    texts = [" ".join(f"w{rng.randrange(5000)}" for _ in range(12)) for _ in range(600 + detour)]
    own = texts[:200] + texts[200 + detour :]
    pairs = align(run(*own), run(*(text + suffix for text in texts)))
    assert pairs == [(n, n + detour * (n >= 200), not suffix) for n in range(600)]


TURNS = st.lists(
    st.builds(Turn, st.sampled_from("AB"), st.text("ab ", max_size=3), st.sampled_from(["message", "log"]))
)


@given(TURNS, TURNS, st.sampled_from([1, 40]))
def test_pairs_never_cross_and_a_run_equals_itself(own, other, times):
    own *= times
    pairs = align(own, other)
    assert all(a.own < b.own and a.other < b.other for a, b in pairwise(pairs))
    assert all(pair.equal == (own[pair.own] == other[pair.other]) for pair in pairs)
    assert align(own, own) == [(n, n, True) for n in range(len(own))]


@pytest.mark.parametrize(
    ("own", "other", "marked"),
    [
        ('{"cabin": "economy"}', '{"cabin": "economy_plus"}', (["economy"], ["economy_plus"])),
        ("👩‍👧 pay 3.50 on 2024-05-20", "👩‍👧 pay 3.55 on 2024-05-20", (["3.50"], ["3.55"])),
        ("नमस्ते दुनिया", "नमस्ते दुनियाँ", (["दुनिया"], ["दुनियाँ"])),
        ("a red old car", "a blue new car", (["red old"], ["blue new"])),
        ("", "new", ([], ["new"])),
        ("start a" + " x" * 30_000 + " b end", "start c" + " x" * 30_000 + " d end", (["a x b"], ["c x d"])),
    ],
    ids=range(6),
)
def test_whole_words_are_marked(own, other, marked):
    sides = zip((own, other), differing_words(own, other), strict=True)
    assert tuple([re.sub("( x)+", " x", text[a:b]) for a, b in extents] for text, extents in sides) == marked
