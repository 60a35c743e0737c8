import math
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.traces import set_deleted
from masft_core.errors import NotFoundError
from masft_core.model import Span
from masft_core.search import bm25, ranked, word_index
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
        monkeypatch.setattr(word_index, "SEGMENT_CHARACTERS", 500)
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


@given(st.lists(st.text("aessdingE_ 1-.\n\x0béßİ東ς\u0301—😀", max_size=40), max_size=6))
def test_counting_many_texts_at_once_gives_the_terms_of_each(texts):
    vocabulary, counts = bm25.count_terms(texts)
    for text, row in zip(texts, counts.toarray(), strict=True):
        assert {term: n for term, n in zip(vocabulary, row, strict=True) if n} == bm25.terms(text)


def full_bm25(texts, query):
    counted = {name: bm25.terms(f"A {text}") for name, text in texts.items()}
    mean, scores = sum(map(Counter.total, counted.values())) / len(counted), Counter()
    for term, weight in bm25.terms(query).items():
        holding = [name for name, terms in counted.items() if term in terms]
        rarity = math.log1p((len(counted) - len(holding) + 0.5) / (len(holding) + 0.5)) ** 1.5
        for name in holding:
            n, norm = counted[name][term], 1.2 * (0.25 + 0.75 * counted[name].total() / mean)
            scores[name] += weight * rarity * n * 2.2 / (n + norm)
    return {name: round(score, 3) for name, score in scores.items()}


def test_the_answer_is_that_of_a_full_bm25_whatever_became_of_the_index(workspace, lead, monkeypatch):
    monkeypatch.setattr(word_index, "SEGMENT_CHARACTERS", 1500)
    chance, words = random.Random(0), [f"word{n}" for n in range(30)]
    texts = {f"run {n}": " ".join(chance.choices(words, range(1, 31), k=chance.randint(3, 40))) for n in range(24)}
    query, ids = "word1 word4 word4 word29", {}

    def check(names, selection=EVERYTHING):
        hits = lead.call(ranked_search, query, None, selection)
        assert {hit.name: hit.score for hit in hits} == full_bm25({name: texts[name] for name in names}, query)
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)

    for number, (name, text) in enumerate(texts.items()):
        ids[name] = add_trace(lead, name, [text])
        if number > 12:
            check(ids)
    check(list(ids)[5:15], Selection(trace_ids=tuple(ids.values())[5:15]))
    lead.call(set_deleted, list(ids.values())[:9], True)
    check(list(ids)[9:])
    first, second, *_ = sorted((workspace.folder / "cache/words").iterdir())
    first.unlink()
    second.unlink()
    second.write_bytes(b"damaged")
    lead.call(set_deleted, list(ids.values())[:9], False)
    check(ids)
