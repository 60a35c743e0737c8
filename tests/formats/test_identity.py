"""Labels point at trace ids, so an id that changes orphans them. Never update these values to make a test pass."""

import json
import random

import pytest

from masft_core.formats.identity import TRACE_ID, trace_id

GOLDEN = {
    "ag2_console.txt": ["t4abc7bdb901055cce6c"],
    "appworld.txt": ["t93e40dea9e933a85f74"],
    "chat.txt": ["t2de76862241db813cf6"],
    "chatdev.log": ["t99703fca2e1392e78b1"],
    "chatdev_2023.log": ["t9f1e95e30f5813ee9a5"],
    "hyperagent.log": ["ta64b2b5d2aceed2a1a5"],
    "magentic_one.txt": ["tb3315a28ef22482096b"],
    "masft.json": ["t1813dd81b0b48a706e7"],
    "masft.jsonl": ["t1813dd81b0b48a706e7", "tb7520658a3276cbf2ad"],
    "metagpt_2023.txt": ["t525cd34f2047b53819e"],
    "metagpt_console.txt": ["t6ac862d9685cfc2c65d"],
    "metagpt_day.txt": ["t8eb68c125f9ec2ad96e", "t4fdff0ac26b4c5594a3"],
    "metagpt_messages.txt": ["tc0ca23ff1ff65842c2e"],
    "study_ag2_human.json": ["ta54589b2b62c88494eb"],
    "study_ma_tot.json": ["t3386f6fb174652bf7d9"],
    "study_peer_review.json": ["tb911c330805ac969cf8"],
    "turns.csv": ["t90c8f2acec46b52147d", "t61576e5da9d4cb8c17f"],
    "who_and_when.json": ["t57b4b7be2e7869e504d"],
}


@pytest.mark.parametrize("name", GOLDEN)
def test_golden_ids(traces_of, sample, name):
    assert [trace.trace_id for trace in traces_of(sample(name), name)] == GOLDEN[name]


def test_the_recipe():
    """Worked out apart from the code: `t` and the first 19 digits of the SHA-256 of the canonical form."""
    assert trace_id("\n  a \r\n\n\x1b[1mb\n") == "t7e18f737311b2dc3b2f"  # a\nb
    assert trace_id({"z": [1.0, None], "a": "é\r\n", "gap": None}) == "t984b781ce10322b4a96"  # {"a":"é\n","z":[1,null]}
    assert trace_id("a", "seed 2") == "tdd18500386ad5bb925c"  # a\0seed 2


def test_odd_values_have_an_id():
    assert TRACE_ID.fullmatch(trace_id({"id": 2**128, "text": "\ud83d", "score": float("nan")}))


def test_a_run_key_keeps_copies_apart(traces_of, sample):
    assert len({traces_of(sample("chat.txt"), run_key=key)[0].trace_id for key in ("", "a", "b")}) == 3


def test_labels_and_facts_do_not_enter(traces_of, sample):
    for name, change in [
        ("study_ag2_human.json", {"note": {}, "instance_id": "other"}),
        ("who_and_when.json", {"mistake_step": "1"}),
        ("masft.json", {"name": "other", "outcome": "success", "meta": {}}),
    ]:
        assert traces_of(json.loads(sample(name)) | change)[0].trace_id == GOLDEN[name][0]


@pytest.mark.parametrize("name", ["hyperagent.log", "chatdev.log", "appworld.txt"])
def test_a_log_has_one_id_bare_or_wrapped(traces_of, sample, name):
    in_wrapper = {"instance_id": "x", "problem_statement": "", "trajectory": sample(name).split("\n")}
    in_data_set = [{"mas_name": "X", "trace": json.dumps(in_wrapper)}, {"mas_name": "X", "trace": sample(name)}]
    assert {trace.trace_id for trace in traces_of(in_wrapper) + traces_of(in_data_set)} == set(GOLDEN[name])


def test_ag2_messages_have_one_id_bare_or_wrapped(traces_of, sample):
    messages = json.loads(sample("study_ag2_human.json"))["trajectory"]
    assert [trace.trace_id for trace in traces_of(messages)] == GOLDEN["study_ag2_human.json"]


@pytest.mark.parametrize(("name", "field"), [("who_and_when.json", "question"), ("masft.json", "task")])
def test_the_same_turns_on_another_task_are_another_trace(traces_of, sample, name, field):
    assert traces_of(json.loads(sample(name)) | {field: "Another"})[0].trace_id != GOLDEN[name][0]


def test_a_long_text_has_the_same_id_however_it_is_cut_for_hashing(monkeypatch):
    chance = random.Random(0)
    texts = ["".join(chance.choices("ab \t\n\n\r\x85", k=chance.randrange(30))) for _ in range(500)]
    whole = list(map(trace_id, texts))
    monkeypatch.setattr("masft_core.text.slices.SLICE", 2)
    assert list(map(trace_id, texts)) == whole


@pytest.mark.parametrize("text", ["plain é", "a\r\nb", "\x1b[1mbold", "half \ud83d", "\\right"])
def test_messages_of_text_alone_have_the_id_they_would_have_beside_a_null(text):
    assert trace_id([{"role": "user", text: text}]) == trace_id([{"role": "user", text: text, "name": None}])
