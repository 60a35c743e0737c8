import random
import unicodedata

from masft_core.text.accents import ComposedText, composed


def test_a_quote_is_found_in_either_form_with_offsets_in_the_stored_text():
    stored = "👩‍👩‍👧 cafe\u0301, café, cafe"
    for quote in ("café", "cafe\u0301"):
        assert ComposedText(stored).occurrences(quote) == [(6, 11), (13, 17)]
    assert ComposedText(stored).occurrences("cafe") == [(19, 23)]


def test_every_span_maps_back_to_the_same_text():
    rng = random.Random(3)
    letters = ["a", " ", "\r\n", "é", "ệ", "ê\u0323", "한", "が", "Å", "q\u0301", "👩‍👧"]
    for _ in range(200):
        parts = [unicodedata.normalize(rng.choice(["NFC", "NFD"]), rng.choice(letters)) for _ in range(8)]
        start, end = sorted(rng.sample(range(9), 2))
        stored, wanted = "".join(parts), "".join(parts[start:end])
        at = len(composed("".join(parts[:start])))
        assert stored[slice(*ComposedText(stored).stored_span(at, at + len(composed(wanted))))] == wanted
