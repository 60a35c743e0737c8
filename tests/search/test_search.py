import random
import sys
from contextlib import suppress

import pytest

from masft_core.access.selection import Selection
from masft_core.access.traces import get_trace, set_deleted
from masft_core.errors import MasftError
from masft_core.search.exact import search
from masft_core.store.content import blocks, bloom, text_search, turns
from masft_core.store.labels import traces
from masft_core.text.lettercase import fold, fold_utf8
from masft_core.text.matching import Matcher
from tests.support import add_trace

TEXTS = [
    "İ👩‍👧 an Integrity error, then INTEGRITY again",
    "in",
    "100% a_b it's (x)\\",
    "İ👩‍👧 an Integrity error, then INTEGRITY again",
]


@pytest.fixture
def session(workspace):
    session = workspace.session()
    add_trace(session, turns=TEXTS)
    return session


def found(session, *arguments):
    return [(hit.turn, TEXTS[hit.turn][hit.start : hit.end]) for hit in session.call(search, *arguments)]


def test_every_occurrence_is_found_in_repeated_turns_too(session):
    assert found(session, "integrity") == [(0, "Integrity"), (0, "INTEGRITY"), (3, "Integrity"), (3, "INTEGRITY")]
    assert found(session, "integrity", "literal", 3) == [(0, "Integrity"), (0, "INTEGRITY"), (3, "Integrity")]


@pytest.mark.parametrize("query", ["0% a_b", "it's", "(x)\\"])
def test_a_literal_query_is_only_text(session, query):
    assert found(session, query) == [(2, query)]


def test_a_regular_expression_may_look_around(session):
    assert found(session, r"(?<=then )\w+|^in$|z*", "regex") == [(0, "INTEGRITY"), (1, "in"), (3, "INTEGRITY")]


def test_typos_are_allowed_but_a_short_turn_is_no_match(session):
    assert found(session, "integirty error", "fuzzy") == [(0, "Integrity error"), (3, "Integrity error")]


@pytest.mark.parametrize("typed", ["migratoin", "migraton", "nigration", "miggration"])
def test_each_kind_of_typo_finds_the_word(typed):
    text = "mig first, then run the migration now"
    assert words_found(typed, text) == ["migration"]


def words_found(typed, text):
    return [text[start:end] for start, end, _ in Matcher(typed, "fuzzy").find(text)]


def test_typo_hits_are_whole_words():
    text = "Python failed: an error, a TypeError in zero mirrors of python3. 東京都の天気"
    assert words_found("pyhton", text) == ["Python", "python3"]
    assert words_found("falied", text) == ["failed"]
    assert words_found("eror", text) == ["error", "TypeError"]
    assert words_found("東京府の天気", text) == ["東京都の天気"]


def test_one_slip_always_matches():
    chance = random.Random(5)
    for _ in range(1500):
        word = chance.choice(["the", "fail", "error", "python", "timeout", "migration", "no such file", "verification"])
        at, letter = chance.randrange(len(word)), chance.choice("aeqx")
        head, tail = word[:at], word[at:]
        typed = head + chance.choice([tail[1:], letter + tail, letter + tail[1:], tail[:2][::-1] + tail[2:]])
        text = chance.choice(["{0}", "(so) {0}.", "{0} {0}", "b {0}, {0} b"]).format(word)
        assert words_found(typed, text) == [word] * text.count(word), (typed, text)
        assert any(needle in text.encode() for needle in Matcher(typed, "fuzzy").needles)


@pytest.mark.parametrize("kind", ["literal", "regex", "fuzzy"])
def test_composed_and_combining_accents_are_alike(workspace, kind):
    session, forms = workspace.session(), ["café crème", "cafe\u0301 cre\u0300me", "CAFÉ cre\u0300me"]
    texts = [f"e\u0301 👩‍👧 {form}." for form in forms]
    add_trace(session, turns=texts)
    for query in forms:
        assert [texts[hit.turn][hit.start : hit.end] for hit in session.call(search, query, kind)] == forms


@pytest.mark.parametrize(
    ("query", "kind", "cause"), [("(", "regex", "not a valid"), ("", "literal", "empty"), ("x" * 201, "fuzzy", "200")]
)
def test_a_bad_query_is_refused(session, query, kind, cause):
    with pytest.raises(MasftError, match=cause):
        session.call(search, query, kind)


def test_filters_and_deletions_narrow_a_search(session):
    other = add_trace(session, "other", ["integrity"], system="Other")
    assert [hit.trace_id for hit in session.call(search, "integrity", selection=Selection(systems=("Other",)))] == [
        other
    ]
    session.call(set_deleted, [other], True)
    assert other not in {hit.trace_id for hit in session.call(search, "integrity")}


def test_folding_keeps_every_offset_and_ignores_neighbours():
    characters = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
    changing = [char for char in characters if fold(char) != char]
    assert {len(fold(char)) for char in changing} == {1}
    assert fold("".join(characters)) == "".join(map(fold, characters))
    assert all(fold_utf8(f"A{char} ".encode()) == f"a{fold(char)} ".encode() for char in changing)
    assert fold("ΟΔΟΣ") == fold("οδος") and fold("İK\u212a") == "ikk"


ALPHABETS = ["ab", "abcdefgh ABCDEFGH\n", "aAiIİıkK\u212aσςΣßẞȺⱥéÉ'%\\\0ÿ👩𐐀𐐨字 "]


def random_texts(chance):
    texts = []
    for _ in range(chance.randint(1, 25)):
        size = chance.choice([0, 1, 3, 4, 5, 30, 30, 99, 100, 101, 3000])
        fresh = "".join(chance.choices(chance.choice(ALPHABETS), k=size))
        texts.append(chance.choice(texts) if texts and chance.random() < 0.3 else fresh)
    return texts


def random_query(chance, texts):
    """A start, an end or a middle of a turn, or a passage across two turns, in some other case."""
    number, size = chance.randrange(len(texts)), chance.choice([1, 2, 3, 4, 5, 8, 20, 150])
    text = texts[number]
    start = chance.randint(0, len(text))
    query = chance.choice([text[:size], text[-size:], text[start : start + size], texts[number - 1][-3:] + text[:3]])
    return chance.choice([str, str.upper, str.lower])(query) or "a"


def naive_search(project, query):
    needle = fold(query)
    for trace_id, texts in project.items():
        for turn, text in enumerate(map(fold, texts)):
            end = 0
            while (start := text.find(needle, end)) >= 0:
                end = start + len(needle)
                yield trace_id, turn, start, end


@pytest.fixture(params=[100, blocks.BLOCK_BYTES], ids=["small blocks", "real blocks"])
def project(request, workspace, monkeypatch):
    """The texts of random traces by id, in the order of import."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", request.param)
    monkeypatch.setattr(blocks, "SCAN_BLOCKS", 20)
    monkeypatch.setattr(text_search, "_BYTES_AT_ONCE", 4 * request.param)
    chance = random.Random(request.param)
    made = [random_texts(chance) for _ in range(10)]
    made.insert(5, ["", "".join(chance.choices(ALPHABETS[2], k=70_000)), "", "the end"])
    return {add_trace(workspace.session(), f"run-{number}", texts): texts for number, texts in enumerate(made)}


def test_a_literal_search_equals_a_naive_scan(workspace, project):
    chance, session, with_hits = random.Random(0), workspace.session(), 0
    for _ in range(120):
        query, limit = random_query(chance, chance.choice(list(project.values()))), chance.choice([None, None, 1, 7])
        chosen = chance.choice([None, tuple(chance.sample(list(project), 6))])
        expected = list(naive_search({key: project[key] for key in project if key in (chosen or project)}, query))
        hits = session.call(search, query, "literal", limit, Selection(trace_ids=chosen))
        assert [(hit.trace_id, hit.turn, hit.start, hit.end) for hit in hits] == expected[:limit], query
        with_hits += bool(hits)
    assert with_hits > 60


@pytest.mark.parametrize("kind", ["fuzzy", "regex"])
def test_the_other_searches_find_what_their_matcher_finds_in_each_turn(workspace, project, kind):
    chance = random.Random(1)
    long_texts = [text for texts in project.values() for text in texts if len(text) > 90 and "h" in text]
    for size in (6, 12, 40, 90):
        query = chance.choice(long_texts)[-size:]
        find = Matcher(query, kind).find
        expected = {(key, n, *hit[:2]) for key in project for n, text in enumerate(project[key]) for hit in find(text)}
        hits = workspace.session().call(search, query, kind)
        assert expected and {(hit.trace_id, hit.turn, hit.start, hit.end) for hit in hits} == expected


def test_the_first_look_at_a_pattern_drops_no_match(lead):
    chance = random.Random(2)
    texts = list(
        dict.fromkeys("".join(chance.choices("abA1 -\n\x1c\x0b_é٣", k=chance.randint(1, 6))) for _ in range(300))
    )
    for start in range(0, len(texts), 4):
        add_trace(lead, f"{start}", texts[start : start + 4])
    parts = [*"ab.^$|?*+-", r"\w", r"\s", r"\S", r"\d", r"\b", r"\W", r"\n", "[^a]", "[a-b]", "(a|1)", "{2}"]
    for _ in range(120):
        pattern = "".join(chance.choices(parts, k=chance.randint(1, 4)))
        with suppress(MasftError):
            find = Matcher(pattern, "regex").find
            assert len(lead.call(search, pattern, "regex")) == sum(len(find(text)) for text in texts), pattern


def test_texts_come_back_as_they_were_stored(workspace, project):
    store = workspace.store
    for trace_id, texts in project.items():
        key, middle = traces.key_of(store, trace_id), len(texts) // 2
        assert [turn.text for turn in workspace.session().call(get_trace, trace_id).turns] == texts
        assert [turn.text for turn in turns.read(store, [key], upto=middle)[key]] == texts[:middle]
        assert turns.read_texts(store, key, middle, middle + 2) == dict(enumerate(texts[middle : middle + 3], middle))


def test_a_signature_rules_out_blocks_without_the_query(workspace):
    session = workspace.session()
    for number in range(5):
        add_trace(session, f"run-{number}", [f"Run {number} ends in a {'Timeout' if number == 3 else 'success'}."])
    sql = f"SELECT trace_key FROM blocks WHERE {bloom.may_hold([b'timeout'])}"
    assert workspace.store.content.rows(sql) == [(4,)]


def test_a_lost_transcript_is_an_error_and_never_an_empty_one(session, workspace):
    assert turns.read(workspace.store, [1], upto=0) == {1: []} and turns.read_texts(workspace.store, 1, 9, 9) == {}
    with pytest.raises(MasftError, match="is missing"):
        turns.read(workspace.store, [1, 2])
    with pytest.raises(MasftError, match="is missing"):
        turns.read_texts(workspace.store, 2, 0, 0)


def test_letters_that_fold_to_ascii_are_found_among_many_blocks(lead, monkeypatch):
    monkeypatch.setattr(text_search, "_BYTES_AT_ONCE", 40)
    for text in ("TİMEOUT", "a Timeout", "\u212aelvin", "time out"):
        add_trace(lead, text, ["nothing", text, "", "timer"])
    assert [hit.name for hit in lead.call(search, "timeout")] == ["TİMEOUT", "a Timeout"]
    assert [hit.name for hit in lead.call(search, r"kelv\w+|time out", "regex")] == ["\u212aelvin", "time out"]


def test_a_trace_of_empty_turns_is_passed_over(lead):
    add_trace(lead, "silent", [""])
    assert lead.call(search, "a") == lead.call(search, ".", "regex") == []
