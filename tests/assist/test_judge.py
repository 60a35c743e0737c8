"""The judge, from a project through the official client to a loopback server and back."""

import json
import re
import subprocess
import sys
import threading

import pytest

from masft_core.access.selection import Selection
from masft_core.assist.llm.endpoint import Endpoint
from masft_core.assist.run_model import GIVE_UP_AFTER, ModelRun, make_task, plan_run
from masft_core.errors import MasftError, NotAllowedError
from masft_core.model import Span
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.runtime.operations import Actor
from masft_core.runtime.session import FolderSession
from tests.assist.chat_server import CLEAN, HANG, Raw, completion, error, finding, prompt_of
from tests.support import ROOT, add_review, add_trace, masft

QUOTE = "I will use a window after all."
TURNS = [("Lead", "Build a command-line tool."), ("Coder", f"👧 Fine. {QUOTE}")]
KEY = "sk-not-a-real-key"


def judge(session, endpoint, fresh=False, workers=1, **options):
    run = ModelRun(plan_run(session, make_task(session, "judge", endpoint, **options), fresh=fresh), workers)
    run.run(session)
    return run


def judged(session):
    return session.call(load_labelset, Selection(source="model"))


def test_a_good_answer_becomes_a_review_with_checked_spans(session, chat):
    trace_id = add_trace(session, turns=TURNS)
    answer = finding(QUOTE, "FM-3.2", turn=0, agent="coder")
    answer["findings"] += finding("I deleted all the files \ud83d on purpose.", "FM-3.3", agent="Nobody")["findings"]
    chat.script = [answer]
    run = judge(session, chat.endpoint())

    stored = judged(session)
    labels = stored.labels.set_index("mode")
    columns = ["start_turn", "start_offset", "quote", "agent", "support", "score"]
    assert labels.loc["FM-3.2", columns].tolist() == [1, 8, QUOTE, "Coder", "exact", 0.9]
    assert labels.loc["FM-3.3", ["start_turn", "quote", "agent"]].isna().all()
    assert labels.loc["FM-3.3", "support"] == "unsupported" and "deleted all" in labels.loc["FM-3.3", "note"]
    assert stored.verdicts.loc[trace_id].sum() == 2 and stored.verdicts.notna().all(axis=None)
    details = json.loads(stored.reviews["details"].item())
    assert (details["model"], details["codebook"], details["prompt_version"]) == ("small", "MASFT v1", "1")
    assert (run.answered, run.unsupported, run.warnings()) == (1, 1, [])
    assert session.call(load_labelset).verdicts.isna().all(axis=None)


def test_prompt_and_schema_come_from_the_codebook(session, chat):
    add_trace(session, turns=TURNS)
    judge(session, chat.endpoint())
    modes = judged(session).codebook.modes
    schema = chat.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["findings"]["items"]["properties"]["mode"]["enum"] == [mode.code for mode in modes]
    assert all(f"{mode.title}: {mode.definition}" in chat.prompts[0] for mode in modes)


def test_reference_data_is_sent_only_on_request_and_own_labels_never(session, chat):
    own = add_trace(session, "own", TURNS, reference={"Expected answer": "FORTY-TWO"}, meta={"grade": "META-VALUE"})
    other = add_trace(session, "other", ["An example passage."])
    add_review(session, own, "lead", [("FM-1.1", Span(1, 8, 1, 38))], source="adjudicated", memo="OWN-MEMO")
    add_review(session, other, "lead", [("FM-2.3", Span(0, 0, 0, 19))], source="adjudicated")
    judge(session, chat.endpoint())
    judge(session, chat.endpoint(), with_reference=True, with_examples=True)
    plain, _, helped, _ = chat.prompts
    assert "FORTY-TWO" not in plain and "An example passage." not in plain
    assert "FORTY-TWO" in helped and "An example passage." in helped and helped.count(QUOTE) == 1
    assert not any(secret in prompt for prompt in chat.prompts for secret in ("OWN-MEMO", "META-VALUE"))
    assert set(judged(session).reviews["annotator"]) == {"judge:small", "judge:small+reference+examples"}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("I see no problem.", "no JSON object"),
        ({"summary": "Fine."}, "not a list"),
        (finding(QUOTE, mode="FM-9.9"), "not in the codebook"),
        (completion(json.dumps(CLEAN), "length"), "cut off"),
        (completion(None, refusal="I cannot help."), "refused: I cannot help."),
        (completion("", "content_filter"), "content filter"),
        (Raw(200, "<html>Welcome</html>"), "not a chat completion"),
        (Raw(200, {"choices": []}), "not a chat completion"),
        (error(429, "Slow down."), "429: Slow down."),
        (error(500, "Oops."), "500"),
        (HANG, "no reply within"),
    ],
)
def test_without_a_usable_answer_the_trace_stays_unknown_and_is_asked_again(session, chat, reply, reason):
    add_trace(session, turns=TURNS)
    chat.respond = lambda request: reply
    [problem] = judge(session, chat.endpoint(timeout=0.3 if reply is HANG else 60)).problems
    assert reason in problem.reason and judged(session).reviews.empty
    chat.respond = lambda request: CLEAN
    assert judge(session, chat.endpoint()).answered == 1


@pytest.mark.parametrize(
    "first", ["Hmm.", completion('{"summary": "It', "length"), error(429, "Slow"), error(503, "Busy")]
)
def test_one_bad_reply_is_retried(session, chat, first):
    add_trace(session, turns=TURNS)
    chat.script = [first]
    assert judge(session, chat.endpoint(retries=1)).answered == 1 and len(chat.requests) == 2


def test_parameters_that_a_server_rejects_are_dropped_for_the_rest_of_the_run(session, chat):
    def fussy(request):
        if "max_tokens" in request:
            return error(400, "Use max_completion_tokens instead.")
        return next(
            (error(400, f"No {name} here.") for name in ("temperature", "response_format") if name in request), CLEAN
        )

    add_trace(session, "a"), add_trace(session, "b", ["other text"])
    chat.respond = fussy
    assert judge(session, chat.endpoint()).answered == 2
    formats = [request.get("response_format", {}).get("type") for request in chat.requests]
    assert formats == ["json_schema"] * 3 + ["json_object", None, None]


@pytest.mark.parametrize("real_limit", [None, 16_000])
def test_a_long_trace_is_read_whole(session, chat, real_limit):
    texts = [f"Turn marker {n} says: " + f"beans {n} " * 100 for n in range(40)]
    add_trace(session, turns=texts, task="Count the beans.")
    read = []

    def respond(request):
        if real_limit and len(prompt_of(request)) > real_limit:
            return error(400, "Too long.", "context_length_exceeded")
        read.append(prompt_of(request))
        return finding("Turn marker 39 says") if texts[39] in read[-1] else {**CLEAN, "summary": "CARRIED"}

    chat.respond = respond
    judge(session, chat.endpoint(context_tokens=32_768 if real_limit else 8192))
    assert len(read) > 2 and all(any(text in prompt for prompt in read) for text in texts)
    assert all("Count the beans." in prompt for prompt in read) and "CARRIED" in read[-1]
    assert judged(session).labels["start_turn"].tolist() == [39]


def test_one_failed_window_leaves_the_trace_unknown_and_the_others_cached(session, chat):
    add_trace(session, turns=[f"beans {n} " * 100 for n in range(40)])
    chat.script = [CLEAN, error(500, "Oops.")]
    judge(session, chat.endpoint(context_tokens=8192))
    assert judged(session).reviews.empty
    run = judge(session, chat.endpoint(context_tokens=8192))
    assert (run.answered, run.usage.cached) == (1, 1)


def test_a_rerun_sends_nothing_and_a_fresh_one_keeps_label_ids(session, chat):
    add_trace(session, turns=TURNS)
    chat.respond = lambda request: finding(QUOTE)
    judge(session, chat.endpoint())
    before = judged(session).labels["label_id"].tolist()
    assert judge(session, chat.endpoint()).plan.already_done == 1 and len(chat.requests) == 1
    judge(session, chat.endpoint(), fresh=True)
    assert len(chat.requests) == 2 and judged(session).labels["label_id"].tolist() == before


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        (error(401, f"Wrong key {KEY}."), 1),
        (error(404, "No such model."), 1),
        (error(429, "Pay up.", "insufficient_quota"), 1),
        (Raw(307, "", {"Location": "/elsewhere"}), 1),
        (error(503, f"Down, {KEY}."), GIVE_UP_AFTER),
    ],
)
def test_a_run_that_cannot_work_stops_and_never_repeats_the_key(session, chat, monkeypatch, reply, requests):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    for number in range(requests + 1):
        add_trace(session, str(number), [f"text {number}"])
    chat.respond = lambda request: reply
    run = judge(session, chat.endpoint())
    assert run.stopped_by and len(chat.requests) == requests and KEY not in repr(run) + run.plan.notice()


def test_the_key_is_sent_only_when_named_and_is_never_stored(session, chat, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    add_trace(session, turns=TURNS)
    judge(session, chat.endpoint())
    judge(session, chat.endpoint(key_variable=""), fresh=True)
    assert [KEY in str(headers) for headers in chat.headers] == [True, False]
    assert KEY not in judged(session).reviews.to_json()
    assert [KEY in path.read_text() for path in (session.folder / "cache").rglob("*.txt")] == [False]


@pytest.mark.parametrize(
    "url", ["localhost:1/v1", "ftp://localhost", "http://me:pw@localhost/v1", "http://localhost:x"]
)
def test_an_odd_base_url_is_refused(url):
    with pytest.raises(MasftError, match="base URL"):
        Endpoint("small", url)


def test_a_context_too_small_for_the_codebook_is_refused_before_sending(session, chat):
    add_trace(session)
    with pytest.raises(MasftError, match="too small"):
        judge(session, chat.endpoint(context_tokens=2048))
    assert not chat.requests


def test_only_a_lead_can_send(workspace, session, chat):
    add_trace(session)
    plan = plan_run(session, make_task(session, "judge", chat.endpoint()))
    with pytest.raises(NotAllowedError):
        ModelRun(plan).run(workspace.session(Actor("annotator-1")))
    assert not chat.requests


def test_traces_run_side_by_side_and_a_hanging_one_can_be_cancelled(session, chat):
    for text in ("hang", "one", "two"):
        add_trace(session, text, [f"MARK {text}"])
    together = threading.Barrier(3, timeout=60)
    chat.respond = lambda request: (together.wait(), HANG if "MARK hang" in prompt_of(request) else CLEAN)[1]
    run = ModelRun(plan_run(session, make_task(session, "judge", chat.endpoint())), 3)
    run.run(session, lambda done, total: done == 2 and run.cancel())
    assert len(judged(session).reviews) == 2 and "cancelled" in run.warnings()[0]


def test_the_command_resumes_after_a_kill(tmp_path, chat):
    folder = tmp_path / "project"
    with FolderSession(folder) as session:
        for number in range(4):
            add_trace(session, str(number), [f"MARK {number}"])
    flags = ["judge", "--model", "small", "--base-url", chat.url, "--workers", "1"]
    chat.script = [CLEAN, CLEAN, HANG]
    with subprocess.Popen([sys.executable, "-m", "masft_core", *flags, "--project", folder], cwd=ROOT) as process:
        hung = chat.hanging.wait(120)
        process.kill()
    assert hung
    done = masft(*flags, project=folder)
    assert [prompt.split("MARK ")[1][0] for prompt in chat.prompts] == list("01223")
    assert chat.url in done.stderr and "tokens" in done.stderr and "2 of 2" in done.stdout
    with FolderSession(folder) as session:
        assert len(judged(session).reviews) == 4


def marks(chat):
    return "".join(prompt.split("MARK ")[1][0] for prompt in chat.prompts)


def test_a_cancelled_asking_again_goes_on_where_it_stopped(session, chat):
    for number in range(3):
        add_trace(session, str(number), [f"MARK {number}"])
    judge(session, chat.endpoint())
    run = ModelRun(plan_run(session, make_task(session, "judge", chat.endpoint()), fresh=True), 1)
    run.run(session, lambda done, total: done and run.cancel())
    assert [judge(session, chat.endpoint()).answered for _ in range(2)] == [2, 0]
    assert marks(chat) == "012012"


def test_a_limit_gets_past_traces_that_fail(session, chat):
    for number in range(5):
        add_trace(session, str(number), [f"MARK {number}"])
    chat.respond = lambda request: error(500, "Oops.") if re.search("MARK [01]", prompt_of(request)) else CLEAN
    for _ in range(3):
        ModelRun(plan_run(session, make_task(session, "judge", chat.endpoint()), limit=2), 1).run(session)
    assert marks(chat) == "012304"
