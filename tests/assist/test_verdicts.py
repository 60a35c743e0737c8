"""What goes to a model, and that a verdict rests on a finished answer to the whole of the present trace."""

import json
import math
import time

import pytest

from masft_core.assist.llm.endpoint import Endpoint, configured_url
from masft_core.errors import MasftError
from masft_core.importing.live.collecting import collect
from masft_core.masking.options import NO_MASKING, Masking
from tests.assist.chat_server import CLEAN, Raw, completion, error, finding, prompt_of
from tests.assist.test_judge import judge, judged
from tests.importing.live import spans
from tests.masking.made_up import keys
from tests.support import add_trace

KEY, PASSWORD = keys()["OpenAI"], "Tr0ub4dor" + "&3x"
FERNS = "I water the ferns again."
DRAFT, FOUND = f"A first go: {json.dumps(CLEAN)} No, wait", json.dumps(finding(FERNS))


def test_a_prompt_is_masked_and_the_models_quote_is_stored_exact(session, chat):
    said = f"I paste {KEY} and {PASSWORD} here."
    add_trace(session, "one", [("mia@example.org", said)], reference={"Answer": KEY}, task=f"Use {PASSWORD}")
    add_trace(session, "two", [f"password={PASSWORD}"])

    def quoting(request):
        return finding(next((line for line in prompt_of(request).split("\n") if "I paste" in line), ""), agent="")

    chat.respond, options = quoting, {"with_reference": True, "masking": Masking(emails=True)}
    run = judge(session, chat.endpoint(), **options)
    assert not any(secret in prompt for prompt in chat.prompts for secret in (KEY[-9:], PASSWORD, "mia@"))
    assert "Masked: 2 secrets, 1 email address. 0 email addresses remain." in run.plan.notice()
    label = judged(session).labels.dropna(subset="quote")
    assert label[["quote", "agent", "support"]].to_numpy().tolist() == [[said, "mia@example.org", "exact"]]
    judge(session, chat.endpoint(), fresh=True, **options)
    assert chat.prompts[:2] == chat.prompts[2:]
    judge(session, chat.endpoint(), with_reference=True, masking=NO_MASKING)
    assert said in chat.prompts[4]


def test_text_goes_nowhere_without_an_address(chat, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(MasftError, match=r"http://localhost:11434/v1.*https://api\.openai\.com/v1"):
        Endpoint("small", configured_url())
    with pytest.raises(MasftError, match=r"https://lab\.openai\.azure\.com/openai/v1"):
        Endpoint("small", "https://lab.openai.azure.com/openai/deployments/d?api-version=1")


def test_the_notice_says_only_what_is_known(session, chat, monkeypatch):
    assert "on this machine" not in Endpoint("gpt-oss:120b-cloud", chat.url).destination()
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: opensesame\nAuthorization: Bearer opensesame")
    add_trace(session)
    runs = [judge(session, chat.endpoint(**options), fresh=True) for options in ({}, {"key_variable": ""})]
    assert ["without a key" in run.plan.notice() for run in runs] == [False, True]
    assert ["opensesame" in str(headers) for headers in chat.headers] == [True, False]


@pytest.mark.parametrize(
    "reply",
    [
        f"{DRAFT}.</think>\n{FOUND[:-2]},]}}",
        f"{DRAFT}.</think>\nTurn 1 repeats.",
        f"{DRAFT}: {FOUND[:-9]}",
        f"Well. <thinking>{DRAFT}",
        completion(DRAFT, "abort"),
        completion(json.dumps(CLEAN), "error"),
        completion(DRAFT, None),
    ],
)
def test_a_draft_or_an_unfinished_reply_is_no_verdict(session, chat, reply):
    add_trace(session, turns=[FERNS])
    chat.respond = lambda request: reply
    assert len(judge(session, chat.endpoint()).problems) == 1 and judged(session).reviews.empty


@pytest.mark.parametrize(
    "reply",
    [
        f"{DRAFT}.</think>\n{FOUND}",
        f"<think>{DRAFT} {{</think>{FOUND} Done {{really}}.",
        FOUND.replace("Something", "</think>"),
        completion(FOUND, None),
    ],
)
def test_the_answer_after_the_thoughts_counts(session, chat, reply):
    add_trace(session, turns=[FERNS])
    chat.script = [reply]
    judge(session, chat.endpoint())
    assert judged(session).labels["quote"].tolist() == [FERNS]


def test_a_cut_prompt_is_noticed_after_a_whole_one_of_the_same_count(session, chat):
    def halving(request):
        prompt = prompt_of(request)
        tokens = len(prompt.replace("-", "")) // 4
        seen, counted = (prompt[-2050 * 4 :], 2050) if tokens > 4096 else (prompt, tokens)
        return completion(FOUND if FERNS in seen else json.dumps(CLEAN), usage={"prompt_tokens": counted})

    add_trace(session, "short", ["-" * 20_000 + "word " * 900])
    add_trace(session, "long", [FERNS, *(f"beans {n} " * 100 for n in range(20))])
    chat.respond = halving
    assert judge(session, chat.endpoint()).answered == 2
    assert judged(session).labels["quote"].tolist() == [FERNS]


def test_a_trace_that_grew_is_unknown_until_it_is_asked_again(session, chat):
    spans.send(session, spans.chat("a", 1, "Water the ferns.", "Done."))
    collect(session, math.inf)
    judge(session, chat.endpoint())
    assert judged(session).verdicts.eq(0).all(axis=None)
    spans.send(session, spans.chat("a", 2, "And now?", FERNS))
    collect(session, math.inf)
    assert judged(session).verdicts.isna().all(axis=None)
    chat.script = [FOUND]
    assert [judge(session, chat.endpoint()).answered for _ in range(2)] == [1, 0]
    assert judged(session).verdicts.sum(axis=None) == 1


def test_a_wait_that_the_body_names_is_kept(session, chat):
    add_trace(session)
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1.1s"}]
    busy = Raw(429, [{"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": details}}])
    times = []
    chat.respond = lambda request: times.append(time.monotonic()) or (busy if len(times) == 1 else CLEAN)
    assert judge(session, chat.endpoint(retries=1)).answered == 1 and times[1] - times[0] >= 1.1


@pytest.mark.parametrize(
    "reply",
    [completion("", "refusal"), error(400, "Invalid prompt: flagged under the usage policy.", "invalid_prompt")],
)
def test_a_refusal_is_tried_once_and_called_one(session, chat, reply):
    add_trace(session)
    chat.respond = lambda request: reply
    assert "refused" in judge(session, chat.endpoint(retries=2)).problems[0].reason and len(chat.requests) == 1


def test_a_run_without_credit_stops_at_once(session, chat):
    add_trace(session, "a"), add_trace(session, "b")
    chat.respond = lambda request: error(400, "Your credit balance is too low.")
    assert "credit" in judge(session, chat.endpoint(retries=2)).stopped_by and len(chat.requests) == 1


def test_the_answers_limit_is_lowered_to_fit_a_small_context(session, chat):
    def small(request):
        fits = len(prompt_of(request)) // 4 + request["max_tokens"] <= 4096
        return CLEAN if fits else error(400, "'max_tokens' is too large. The maximum context length is 4096.")

    add_trace(session, "a"), add_trace(session, "b", ["other text"])
    chat.respond = small
    assert judge(session, chat.endpoint()).answered == 2
    assert [request["max_tokens"] for request in chat.requests] == [4096, 512, 512]
