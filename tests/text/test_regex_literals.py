import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from masft_core.text.matching import Matcher
from masft_core.text.regex_literals import is_at_most_quadratic, required


@pytest.mark.parametrize(
    ("pattern", "texts"),
    [
        (r"\w+Error: ", ["Error: "]),
        (r"\btime(d )?out", ["timeout", "timed out"]),
        (r"(fail|error)\w* (to|in) \w+", ["fail", "error"]),
        (r"(?:permission)+ \d|denied", ["permission", "denied"]),
        (r"(abcd)?\d+|x", []),
        (r"(?!abcd)\w", []),
        (r"(?:timeout){e<=1}", []),
        (r"[[:alpha:]]abcd", []),
    ],
)
def test_what_a_pattern_requires(pattern, texts):
    assert required(pattern) == texts


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*"aab|?*+.^", "(a|bb)", "(?:ab)", "(?=a)", "[ab]", "{2}", "{0,1}"]), max_size=7),
    st.text("abc", max_size=8),
)
def test_no_match_lacks_it(parts, text):
    try:
        match = regex.search(pattern := "".join(parts), text)
    except regex.error:
        return
    assert not match or any(piece in match[0] for piece in required(pattern) or [""])


PARTS = [*"ab.^$|?*+ ", "ab", r"\w", r"\s", r"\S", r"\b", r"\Z", r"\n", "[^a]", "[ab]", "(?s:.)", "(?=b)", "(a|b)"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PARTS), max_size=6), st.text("abA \n", max_size=14))
def test_searching_only_some_lines_finds_what_the_whole_text_has(parts, text):
    pattern = "".join(["a", *parts])
    try:
        whole = [found.span() for found in regex.finditer(pattern, text, regex.I | regex.M) if found[0]]
    except regex.error:
        return
    assert [match[:2] for match in Matcher(pattern, "regex").find(text)] == whole


def test_only_a_pattern_with_one_plain_repeat_goes_without_a_time_limit():
    assert all(map(is_at_most_quadratic, [r"\w+Error: ", "plain", r"a[^b]*?c", r"x.{2,9}"]))
    others = ["(a+)+$", "(a|aa)+!", "(?:a|aa)+!", r"\w+\w+!", r"(a)\1", "(?=(a+)+$)", "(?:ab){e<=1}", "a|b+", "("]
    assert not any(map(is_at_most_quadratic, others))
