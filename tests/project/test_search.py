import pytest

from masft_core.analysis.matching import Matcher
from masft_core.errors import MasftError
from masft_core.project.search import search
from masft_core.project.selection import Selection
from masft_core.project.traces import set_deleted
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
    [(start, end, _)] = Matcher(typed, "fuzzy").find(text)
    assert abs(start - text.index("migration")) <= 1 and abs(end - text.index(" now")) <= 1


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
