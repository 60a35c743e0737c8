import pytest
from hypothesis import given
from hypothesis import strategies as st

from masft_core.model import Span, Turn
from masft_core.review.span_mapping import Follower, TextFinder, UnplacedError

AGAIN = "Let me try that search again."
PLAN, LOOP = "First I will count the jars.", "Let me try the same thing again."
FINDER = TextFinder([PLAN, LOOP, "It\u00a0failed.\r\nTwice.", LOOP])


def test_a_span_keeps_its_place_or_is_found_by_its_words():
    assert FINDER.find_span("try", Span(3, 7, 3, 10)) == [Span(3, 7, 3, 10)]
    assert FINDER.find_span("It failed.\nTwice. ", Span(0, 0, 0, 18)) == [Span(2, 0, 2, 18)]
    assert FINDER.find_span("jars.\nLet", Span(9, 0, 9, 9)) == [Span(0, 23, 1, 3)]
    assert (len(FINDER.find_span("try", Span(0, 0, 0, 3))), FINDER.find_span("plums")) == (2, [])


def test_a_turn_is_found_by_its_text_or_by_a_line_that_only_it_has():
    assert (FINDER.find_turn(LOOP, 3), FINDER.find_turn(LOOP, 0), FINDER.find_turn(PLAN, 7)) == ([3], [1, 3], [0])
    assert FINDER.find_turn(f"---------- Cook ----------\n{PLAN}", 2) == [0]
    assert FINDER.find_turn("---------- Cook ----------\nTwice.", 2) == []


def follower(old, new):
    return Follower([Turn("A", text) for text in old], [Turn("A", text) for text in new])


def test_the_second_of_three_repeats_stays_the_second_although_its_old_place_holds_the_same_words():
    moving = follower([AGAIN] * 3, ["The task", *[AGAIN] * 3])
    assert moving.turn(1) == 2 and moving.span(Span(1, 7, 1, 10)) == Span(2, 7, 2, 10)


def test_a_repeat_is_told_by_its_neighbours_or_not_placed():
    assert follower(["one", AGAIN, "two"], [AGAIN, "one", AGAIN, "two", AGAIN]).turn(1) == 2
    with pytest.raises(UnplacedError):
        follower(["one", AGAIN], ["one", AGAIN, AGAIN]).span(Span(1, 0, 1, 3))


def test_words_of_a_turn_that_is_gone_do_not_move_to_another():
    moving = follower(["Start here.", "the header", "End.", "the end"], ["Start here.", "End.", "the end"])
    for attempt in (lambda: moving.span(Span(1, 0, 1, 3)), lambda: moving.turn(1)):
        with pytest.raises(UnplacedError):
            attempt()


def test_a_span_follows_escapes_that_were_resolved():
    old, new = '{"found": "in \\u6771\\u4eac today", "count": 12}', '{"found": "in 東京 today", "count": 12}'
    assert follower([old], [new]).span(Span(0, 11, 0, 26)).quote([new]) == "in 東京"


def test_a_call_that_is_written_another_way_keeps_its_cause_unless_the_turn_in_its_place_is_another():
    plums, figs = 'count_jars(kind="plum")', 'count_jars(kind="fig")'
    old = ["Count.", '{"name": "count_jars", "arguments": {"kind": "plum"}}', "Done."]
    assert follower(old, ["Count.", plums, "Done."]).turn(1) == 1
    with pytest.raises(UnplacedError):
        follower([*old[:2], "?", old[2]], ["Count.", figs, plums, "Done."]).turn(1)


@given(st.data())
def test_any_span_keeps_its_words_however_turns_are_split_and_merged(data):
    words = [f"w{number}🙂" for number in range(12)]

    def turns():
        ends = sorted({0, *data.draw(st.sets(st.integers(1, 11))), 12})
        return [" ".join(words[start:end]) for start, end in zip(ends, ends[1:], strict=False)]  # noqa: RUF007

    old, new = turns(), turns()
    points = [(turn, at) for turn, text in enumerate(old) for at in range(len(text)) if text[at] != " "]
    first, last = sorted(data.draw(st.sampled_from(points)) for _ in range(2))
    span = Span(*first, last[0], last[1] + 1)
    assert follower(old, new).span(span).quote(new).split() == span.quote(old).split()
