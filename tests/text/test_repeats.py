from hypothesis import given
from hypothesis import strategies as st

from masft_core.text.repeats import MOST_CANDIDATES, Repeat, differences, find_repeats


def sentence(stem, length=40):
    return " ".join(f"{stem}{place}" for place in range(length))


def test_an_exact_repeat_points_at_the_first_time():
    plan, reply = sentence("plan"), sentence("reply")
    assert find_repeats([plan, reply, plan, plan]) == [Repeat(2, 0, 1.0), Repeat(3, 0, 1.0)]


def test_short_and_blank_turns_repeat_nothing():
    assert find_repeats(["OK", "OK", "", "", " " * 50, " " * 50]) == []


def test_a_near_repeat_points_at_the_likest_earlier_turn():
    plan = sentence("plan")
    two_changed = plan.replace("plan3 ", "x ").replace("plan9 ", "y ")
    three_changed = two_changed.replace("plan20 ", "z ")
    assert find_repeats([plan, sentence("other"), two_changed, three_changed]) == [(2, 0, 0.95), (3, 2, 0.975)]


def test_turns_that_share_only_half_their_words_are_no_repeat():
    assert find_repeats([sentence("a"), f"{sentence('a', 20)} {sentence('b', 20)}"]) == []


def test_a_change_of_indentation_is_near_and_never_exact():
    [repeat] = find_repeats([sentence("line"), sentence("line").replace(" ", "\n    ")])
    assert repeat.similarity == 0.999


def test_numbers_hold_in_a_window_and_beyond_the_candidates():
    texts = [sentence(f"t{turn}-") for turn in range(MOST_CANDIDATES + 20)]
    assert find_repeats([*texts, texts[100] + " more", texts[0]], first=7) == [(327, 107, 0.988), (328, 7, 1.0)]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(30, 36)), max_size=12), st.integers(0, 12))
def test_later_turns_change_nothing_about_earlier_ones(shapes, cut):
    texts = [sentence(*shape) for shape in shapes]
    assert find_repeats(texts[:cut]) == [repeat for repeat in find_repeats(texts) if repeat.turn < cut]


def test_a_rewritten_phrase_is_one_change():
    assert differences("open the red door now", "open a blue door now") == [
        ("same", "open "),
        ("removed", "the red"),
        ("added", "a blue"),
        ("same", " door now"),
    ]


def test_a_long_equal_stretch_is_skipped_and_counted():
    pieces = differences("x" * 1000 + " old", "x" * 1000 + " new")
    assert [kind for kind, _ in pieces] == ["same", "skipped", "same", "removed", "added"]
    assert pieces[1][1] == "761 characters are the same"


@given(st.text("ab \n😀", max_size=60), st.text("ab \n😀", max_size=60))
def test_the_pieces_add_up_to_both_texts(earlier, later):
    pieces = differences(earlier, later)
    assert "".join(text for kind, text in pieces if kind != "added") == earlier
    assert "".join(text for kind, text in pieces if kind != "removed") == later
