"""What is masked, what is left, and what a stand-in is like."""

import json

import pytest

from masft_core.errors import MasftError
from masft_core.masking.masker import Masker
from masft_core.masking.options import NO_MASKING, Masking, masking_of
from tests.masking.made_up import examples, keys

KEY, OTHER = keys(1)["GitHub"], keys(2)["GitHub"]
PASSWORD = "Tr0ub4dor" + "&3x"


def test_every_made_up_secret_is_masked_in_its_own_length():
    for text, secret in examples():
        start, masked = text.index(secret), Masker().text(text)
        stand_in = masked[start : start + len(secret)]
        assert len(masked) == len(text) and stand_in.startswith(("MASKED-", "*")), text
        assert not any(secret[at : at + 5] in masked for at in range(len(secret) - 4)), text
        assert Masker().text(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 and sha256: " + "e3b0c44298fc1c149afbf4c8996fb924" * 2,
        '{"id": "123e4567-e89b-12d3-a456-426614174000", "order_id": "#W2378156", "key": "a1b2c3d4e5f6a7b8"}',
        'cache_key = "9fceb02d0ae598e95dc9", next_page_token: "CiAKGjBpNDd2Nmp2Zml2", max_tokens=1234567890',
        "login(password=password, token=self.access_token2, api_key=os.environ['OPENAI_API_KEY'])",
        'OPENAI_API_KEY=$OPENAI_API_KEY PWD=/home/a1 password: str, "password": "<your password>"',
        "The password is incorrect. See http://localhost:8000/@me and sk-learn-compatible-estimators-api.",
        "postgres://user:${DB_PASSWORD}@db and Authorization: Bearer YOUR_TOKEN_HERE",
    ],
)
def test_evidence_and_code_stay(text):
    assert Masker().text(text) == text


def test_a_secret_is_masked_without_its_context_and_in_part():
    masker = Masker()
    told, other = masker.text(f"👧 password={PASSWORD} {KEY} {OTHER}").removeprefix("👧 password=").split(maxsplit=1)
    key, other = other.split()
    assert masker.apply(f"é {PASSWORD}!") == f"é {told}!" and key != other
    assert masker.apply(f"it ends in {KEY[-9:]}, and {PASSWORD[:7]}") == f"it ends in {key[-9:]}, and {told[:7]}"
    assert masker.quote(f"use {KEY[:6]}", ["first", f"I use {KEY}."]) == f"use {key[:6]}"
    assert masker.summary() == "Masked: 3 secrets. 0 email addresses remain."


def test_a_password_that_is_a_common_word_or_number_is_masked_only_as_a_password():
    masked = Masker().text(json.dumps({"password": "admin", "pwd_x": 1, "db_pass": "1234", "role": "admin", "n": 1234}))
    values = list(json.loads(masked).values())
    assert values[0][0] == values[2][0] == "*" and values[3:] == ["admin", 1234]


def test_stand_ins_follow_from_the_key_and_not_from_the_value():
    assert Masker().text(KEY) != Masker().text(KEY)
    assert Masker(key=b"k").text(KEY) == Masker(key=b"k").text(KEY)


def test_emails_and_patterns_are_masked_on_request():
    text = "Write to josé.li@example.org, or call 555-0100. ssh://git@example.org icon@2x.png"
    assert (plain := Masker()).text(text) == text == Masker(NO_MASKING).text(text)
    assert plain.summary() == "Masked: 0 secrets. 1 email address remains."
    masked = (masker := Masker(masking_of(["emails", r"\d{3}-\d{4}"]))).text(text)
    assert "jos" not in masked and "555" not in masked and masked.endswith(text[-35:]) and len(masked) == len(text)
    assert "1 email address, 1 match of the given patterns. 0 email addresses remain" in masker.summary()
    with pytest.raises(MasftError, match="no regular expression"):
        Masking(patterns=("(",))
