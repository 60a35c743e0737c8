import pytest

from masft_core.access import team
from masft_core.text.names import name_key, namesakes, spelling_among
from tests.support import add_review, add_trace


@pytest.mark.parametrize("typed", ["rené weiss", " RENE\u0301\u00a0 WEIß", "\ufeffＲené Weiss\u200b"])
def test_case_unicode_form_and_spaces_make_no_new_person(typed):
    assert spelling_among(typed, {"Rene Weiss", "René Weiss"}) == "René Weiss"
    assert name_key(typed) != name_key("Rene Weiss")


def test_two_spellings_that_a_project_holds_stay_apart():
    known = {"Rater", "rater", "other"}
    assert [spelling_among(name, known) for name in ("Rater", "rater", "RATER", "New")] == [
        *("Rater", "rater", "Rater", "New")
    ]
    assert namesakes(known) == [["Rater", "rater"]]


def test_an_invitation_takes_the_spelling_of_earlier_reviews(lead):
    add_review(lead, add_trace(lead), "Rater")
    lead.call(team.invite, "rater", "annotator")
    assert [member["name"] for member in lead.call(team.members)] == ["Rater"]
    lead.call(team.revoke, "RATER")
    assert lead.call(team.members) == []
