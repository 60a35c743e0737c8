"""The errors of real servers, in the shapes that they send them."""

import json

import pytest

from masft_core.access.selection import Selection
from masft_core.assist.run_detectors import run_detectors
from masft_core.assist.run_model import ModelRun, make_task, plan_run
from masft_core.reports.counting.labelsets import load_labelset
from tests.assist.chat_server import CLEAN, TRICKLE, Raw, completion, error, finding, prompt_of
from tests.assist.test_judge import judge, judged
from tests.support import add_trace

SOON = {"Retry-After-Ms": "1"}
LONG = [f"Turn marker {n} says: " + f"beans {n} " * 100 for n in range(40)]
MARKER = "Turn marker 5 says"


def gemini(status, name, message):
    return Raw(status, [{"error": {"code": status, "message": message, "status": name}}], SOON)


def vllm(message):
    return Raw(400, {"object": "error", "message": message, "type": "BadRequestError", "param": None, "code": 400})


@pytest.mark.parametrize(
    "reply",
    [
        vllm("The decoder prompt (length 9000) is longer than the maximum model length of 8192."),
        vllm("'max_tokens' or 'max_completion_tokens' is too large: 4096. This model's maximum context length is 8192"),
        vllm("max_tokens must be at least 1, got -186."),
        gemini(400, "INVALID_ARGUMENT", "The input token count (9000) exceeds the maximum number of tokens allowed"),
        Raw(400, {"message": "Input is too long for requested model."}),
        error(429, "Request too large for small on tokens per min (TPM): Limit 8000, Requested 9000."),
        Raw(200, {"error": {"code": 400, "message": "This endpoint's maximum context length is 8192 tokens."}}),
    ],
)
def test_a_prompt_that_is_too_long_is_read_in_smaller_windows_with_its_schema(session, chat, reply):
    add_trace(session, turns=LONG)
    chat.script = [reply]
    assert judge(session, chat.endpoint(retries=2)).answered == 1
    first, second = chat.requests[:2]
    assert len(prompt_of(second)) < len(prompt_of(first)) and {**second, "messages": 0} == {**first, "messages": 0}


@pytest.mark.parametrize(
    "reply",
    [
        Raw(429, {"message": "Too many tokens, please wait before trying again."}, SOON),
        Raw(408, {"__type": "ModelTimeoutException", "message": "It took too long."}, SOON),
        Raw(400, {"__type": "ServiceQuotaExceededException", "message": "Over the quota."}, SOON),
        gemini(429, "RESOURCE_EXHAUSTED", "Quota exceeded for metric: input token count"),
        Raw(200, {"error": {"code": 429, "message": "Slow down."}}, SOON),
        Raw(200, {"choices": [{"message": {"content": json.dumps(CLEAN)}, "error": {"message": "Lost."}}]}, SOON),
    ],
)
def test_a_passing_refusal_is_waited_out_and_changes_nothing(session, chat, reply):
    add_trace(session)
    chat.script = [reply]
    assert judge(session, chat.endpoint(retries=1)).answered == 1
    first, second = chat.requests
    assert first == second


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (error(400, "The response was filtered", "content_filter"), "content filter stopped the prompt"),
        (Raw(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), "content filter"),
        (Raw(200, {"error": "The model is loading."}), "The model is loading."),
        (TRICKLE, "no reply within"),
    ],
)
def test_a_trace_that_is_refused_stays_unknown_after_one_request(session, chat, reply, reason):
    add_trace(session)
    chat.respond = lambda request: reply
    run = judge(session, chat.endpoint(timeout=2 if reply is TRICKLE else 60))
    assert reason in run.problems[0].reason and not run.stopped_by
    assert len(chat.requests) == 1 and judged(session).reviews.empty


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (gemini(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."), "check the key"),
        (Raw(400, {"message": "The provided model identifier is invalid."}), "model's name"),
        (error(400, "max_tokens is too large: 4096. This model supports at most 2048."), "--answer-tokens"),
    ],
)
def test_a_setting_that_cannot_work_stops_the_run_with_advice(session, chat, reply, advice):
    add_trace(session)
    chat.script = [reply]
    assert advice in judge(session, chat.endpoint()).stopped_by
    assert judge(session, chat.endpoint(answer_tokens=2048)).answered == 1
    assert [request["max_tokens"] for request in chat.requests] == [4096, 2048]


def test_content_in_parts_is_read_without_the_thoughts(session, chat):
    add_trace(session)
    text = json.dumps(finding("one two"))
    parts = [{"type": "text", "text": text[:30]}, {"type": "text", "text": text[30:]}]
    chat.script = [completion([*parts, {"type": "thinking", "text": json.dumps(CLEAN)}])]
    judge(session, chat.endpoint())
    assert judged(session).labels["quote"].tolist() == ["one two"]


@pytest.mark.parametrize(("context", "quotes"), [(1024, []), (4096, [MARKER]), (8191, [MARKER])])
def test_an_answer_to_a_prompt_that_was_cut_is_never_stored_or_cached(session, chat, context, quotes):
    def ollama(request):
        prompt = prompt_of(request)
        answer = finding(MARKER, turn=5) if LONG[5] in prompt[-4 * context :] else CLEAN
        return completion(json.dumps(answer), usage={"prompt_tokens": min(len(prompt) // 4, context)})

    add_trace(session, turns=LONG)
    chat.respond = ollama
    for _ in range(2):
        run = judge(session, chat.endpoint())
        assert judged(session).labels["quote"].tolist() == quotes
    assert len(judged(session).reviews) == len(quotes)
    assert quotes or "cuts prompts off at about 1,024 tokens" in run.problems[0].reason


def test_text_that_makes_few_tokens_is_not_taken_for_a_cut(session, chat):
    add_trace(session, turns=["-" * 30_000])
    chat.respond = lambda sent: completion(json.dumps(CLEAN), usage={"prompt_tokens": len(prompt_of(sent).split())})
    run = judge(session, chat.endpoint())
    assert (run.answered, run.warnings(), len(chat.requests)) == (1, [], 2)


def test_asking_again_in_vain_keeps_the_attribution(session, chat):
    add_trace(session, outcome="failure")
    chat.script = [{"reason": "Wrong.", "turn": 1, "agent": "B"}, "Hmm.", "Hmm."]
    for fresh in (False, True):
        run = ModelRun(plan_run(session, make_task(session, "all-at-once", chat.endpoint()), fresh=fresh))
        run.run(session)
    assert len(run.problems) == 1 and judged(session).attributions["turn"].tolist() == [1]


def test_one_detector_leaves_the_findings_of_the_others(session):
    loop = [("Planner", "Coder, please run the same long test suite again."), ("Coder", "I ran it, and it failed.")]
    add_trace(session, turns=loop * 4)
    run_detectors(session)
    before = session.call(load_labelset, Selection(source="detector"))
    assert list(run_detectors(session, names=["role-swap"]).findings.values()) == [0]
    after = session.call(load_labelset, Selection(source="detector"))
    assert after.labels["label_id"].tolist() == before.labels["label_id"].tolist() != []
    assert after.verdicts.equals(before.verdicts)
