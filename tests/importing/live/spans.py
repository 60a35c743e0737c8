"""Spans of a model's calls, as an exporter sends them in JSON."""

import json

from masft_core.importing.live.receiving import batches_in, receive


def span(run, number, name, parent=99, **attributes):
    return {
        "traceId": run * 32,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": name,
        "startTimeUnixNano": str(1_700_000_000_000_000_000 + (number if parent else 0) * 10**9),
        "endTimeUnixNano": str(1_700_000_000_500_000_000 + number * 10**9),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }


def chat_attributes(asked, answered):
    def messages(role, text):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": messages("user", asked),
        "gen_ai.output.messages": messages("assistant", answered),
    }


def chat(run, number, asked, answered):
    return span(run, number, "chat", **chat_attributes(asked, answered))


def root(run):
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "Keeper"}
    return span(run, 99, "invoke_agent Keeper", None, **attributes)


def request(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def send(session, *spans):
    return session.call(receive, batches_in(request(*spans))[0])
