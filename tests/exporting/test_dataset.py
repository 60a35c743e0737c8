import io
import json

import pyarrow.json
import pytest

from masft_core import Project
from masft_core.model import Span
from masft_core.runtime.session import FolderSession
from tests.masking.made_up import keys
from tests.support import add_review

KEY = keys()["Anthropic"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("dataset"))
    speakers = ("user", "A", "B")
    ids = made.add_traces(
        {"task": f"task {n // 2}", "turns": [{"speaker": who, "text": f"{who} {n} {KEY}"} for who in speakers]}
        for n in range(60)
    )["trace_id"].tolist()
    with FolderSession(made.path) as session:
        spans = [("FM-1.1", Span(1, 0, 1, 30)), ("FM-1.2", Span(2, 0, 2, 1))]
        add_review(session, ids[-1], "person", spans, blames=("A", 1, "It went wrong."))
        add_review(session, ids[-2], "person")
        add_review(session, ids[0], "judge:x", ["FM-1.3"], blames=("B", 2), source="model")
    return made


def exported(project, **options):
    project.export_dataset(out := io.BytesIO(), **options)
    return out.getvalue(), [json.loads(line) for line in out.getvalue().splitlines()]


def test_each_run_has_its_messages_and_what_people_found(project):
    raw, (labelled, *others) = exported(project)
    assert len(others) == 59 and KEY[:24].encode() not in raw
    assert [message["role"] for message in labelled["messages"]] == ["user", "assistant", "assistant"]
    assert labelled["cause"] == {"agent": "A", "turn": 1, "reason": "It went wrong."}
    assert {label["mode"]: label["quote"] for label in labelled["labels"]} == {
        "FM-1.1": labelled["messages"][1]["content"][:30],
        "FM-1.2": "B",
    }
    assert sorted(len(row["absent"]) for row in others if not row["labels"]) == [0] * 58 + [14]
    # Hugging Face's loader takes the types from the first block, as this does.
    schema = pyarrow.json.read_json(io.BytesIO(raw.splitlines()[0])).schema
    assert pyarrow.json.read_json(io.BytesIO(raw)).schema == schema


def test_a_task_is_on_one_side_and_the_seed_decides_which(project):
    def sides(seed):
        return {(row["task"], row["split"]) for row in exported(project, seed=seed, mask=False)[1]}

    assert len(sides(1)) == 30 and {split for _, split in sides(1)} == {"train", "test"}
    assert sides(1) != sides(2)


def test_a_run_can_end_at_its_decisive_turn_and_the_labels_be_a_models(project):
    labelled, clean, *_ = exported(project, cut_at_cause=True, mask=False)[1]
    assert (len(labelled["messages"]), len(clean["messages"])) == (2, 3)
    assert [label["mode"] for label in labelled["labels"]] == ["FM-1.1"]
    judged = exported(project, source="model", mask=False)[1][0]
    assert ([label["mode"] for label in judged["labels"]], judged["cause"]["turn"]) == (["FM-1.3"], 2)
