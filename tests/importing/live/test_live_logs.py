"""Messages that are sent as log records, and the ids that the protocol forbids."""

import json
import math
from pathlib import Path

import pytest

from masft_core.importing.live.collecting import collect
from masft_core.importing.live.receiving import LOGS, SPANS, batches_in, receive
from tests.importing.live.spans import chat, request
from tests.safety.projects import rows

CASE = Path(__file__).parents[2] / "formats/readers/cases/misread/messages_in_logs"


@pytest.mark.parametrize("order", [("spans", "logs"), ("logs", "spans")])
@pytest.mark.parametrize("is_late", [False, True])
def test_logs_join_their_trace_whenever_they_come(lead, order, is_late):
    for name in order:
        sent = json.loads((CASE / f"{name}.json").read_bytes())
        lead.call(receive, batches_in(sent, LOGS if name == "logs" else SPANS)[0])
        if is_late:
            collect(lead, math.inf)
    collect(lead, math.inf)
    assert len(rows(lead, "traces")) == 1
    assert [row["text"] for row in rows(lead, "turns")] == ["When is high tide at the pier?", "High tide is at four."]


@pytest.mark.parametrize(
    "ids", [{"spanId": "0" * 16}, {"spanId": "abc"}, {"spanId": "z" * 16}, {"traceId": "0" * 32}, {"traceId": "a" * 16}]
)
def test_invalid_ids_are_rejected_and_case_does_not_count(ids):
    spans = [chat("a", 1, "Jars?", "Four."), chat("A", 2, "Lids?", "Five."), chat("a", 3, "Pots?", "Six.") | ids]
    batches, rejected = batches_in(request(*spans))
    assert ([batch.run for batch in batches], rejected) == (["a" * 32], 1)
