from masft_core.model import Span
from masft_core.review.anchoring import TextFinder

PLAN, LOOP = "First I will count the jars.", "Let me try the same thing again."
CUT = TextFinder([PLAN, LOOP, "It\u00a0failed.\r\nTwice.", LOOP])


def test_a_span_keeps_its_place_or_is_found_by_its_words():
    assert CUT.find_span("try", Span(3, 7, 3, 10)) == [Span(3, 7, 3, 10)]
    assert CUT.find_span("It failed.\nTwice. ", Span(0, 0, 0, 18)) == [Span(2, 0, 2, 18)]
    assert CUT.find_span("jars.\nLet", Span(9, 0, 9, 9)) == [Span(0, 23, 1, 3)]
    assert (len(CUT.find_span("try", Span(0, 0, 0, 3))), CUT.find_span("plums")) == (2, [])


def test_a_turn_is_found_by_its_text_or_by_a_line_that_only_it_has():
    assert (CUT.find_turn(LOOP, 3), CUT.find_turn(LOOP, 0), CUT.find_turn(PLAN, 7)) == ([3], [1, 3], [0])
    assert CUT.find_turn(f"---------- Cook ----------\n{PLAN}", 2) == [0]
    assert CUT.find_turn("---------- Cook ----------\nTwice.", 2) == []
