import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from masft_core.text.regex_literals import required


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
