import pytest

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.errors import NotFoundError
from masft_core.model import Span
from masft_core.search import ranked
from masft_core.search.ranked import Passage, ranked_search, search_like
from tests.support import add_review, add_trace

TEXTS = {
    "refund": "Hello there.\nI have cancelled the booking 🎫 and refunded the fare without asking. Anything else?",
    "refund again": "The fare was refunded, and the booking is cancelled.",
    "policy": "The policy says that a booking can be cancelled within a day.",
    "policy again": "Our policy says a booking may be cancelled or refunded within a week.",
    "cafe": "Le cafe\u0301 est fermé. 東京は雨です。",
}


@pytest.fixture
def ids(lead):
    for number in range(12):
        add_trace(lead, f"filler {number}", [f"The agent reads the page and the notes, part {number}."])
    return {name: add_trace(lead, name, ["The user asks for help.", text]) for name, text in TEXTS.items()}


def names(hits):
    return [hit.name for hit in hits]


@pytest.mark.parametrize("is_large", [False, True])
def test_the_passage_with_the_rarest_words_comes_first_at_its_sentence(lead, ids, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(ranked, "WHOLE_BYTES", 0)
        monkeypatch.setattr(ranked, "READ_BYTES", 500)
    first, second = lead.call(ranked_search, "The agent REFUNDS fares without asking", 2)
    assert names([first, second]) == ["refund", "refund again"] and first.score > second.score
    assert TEXTS["refund"][first.start : first.end] == TEXTS["refund"].split("\n")[1].removesuffix(" Anything else?")


def test_accents_other_scripts_and_filters(lead, ids):
    assert names(lead.call(ranked_search, "café")) == names(lead.call(ranked_search, "東京")) == ["cafe"]
    assert names(lead.call(ranked_search, "policy", None, Selection(trace_ids=(ids["policy"],)))) == ["policy"]
    assert lead.call(ranked_search, "absent") == []


def test_the_order_learns_from_a_rejection(lead, ids):
    accepted = [Passage(ids["refund"], 1, "says that the booking is cancelled within a day, fare refunded")]
    before = names(lead.call(search_like, accepted))
    after = names(
        hit for hit in lead.call(search_like, accepted, [Passage(ids["policy"], 1, TEXTS["policy"])]) if hit.turn
    )
    assert (before[0], after[0]) == ("policy", "refund again") and not {"refund", "policy"} & set(after)


def test_a_hidden_label_cannot_be_searched_by(lead, annotator, ids):
    [label] = add_review(lead, ids["refund again"], "other", [("FM-1.1", Span(1, 0, 1, 21))]).labels
    assert names(ranked.find(lead, "", [label.label_id], 1, EVERYTHING)) == ["refund"]
    with pytest.raises(NotFoundError, match="that you may see"):
        ranked.find(annotator, "", [label.label_id], 1, EVERYTHING)
