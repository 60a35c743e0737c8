import pytest

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.errors import NotAllowedError
from masft_core.importing.traces.files import import_traces
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.reports.registry import run_report
from masft_core.review.bulk_edits import take_back
from masft_core.runtime.operations import Actor
from masft_core.search import triage
from masft_core.search.triage import SearchQuery, accept_hits, reject_hit, triage_hits
from masft_core.study import rounds
from tests.support import add_trace, finish, mode_id

MODE = mode_id("FM-3.3")
TEXTS = {
    "claims": "😀 I checked the refund and it is correct.",
    "ledger": "I checked the ledger, which balances.",
    "weather": "I checked the weather forecast.",
    "balances": "The ledger balances.",
    "forecast": "The weather forecast.",
}


@pytest.fixture
def ids(lead):
    return {name: add_trace(lead, name, ["Hello", text], outcome="failure") for name, text in TEXTS.items()}


def found(session, search_query):
    return {one.hit.name: one for one in session.call(triage_hits, search_query, EVERYTHING).candidates}


def test_an_accepted_hit_is_a_label_with_its_origin_and_no_verdict(lead, ids):
    search_query = SearchQuery("checked", "literal", MODE)
    made = lead.call(accept_hits, search_query, list(found(lead, search_query).values()))
    labelset = lead.call(load_labelset)
    columns = ["source", "mode", "quote", "agent", "origin", "status"]
    expected = ["human", "FM-3.3", "checked", "B", "search:checked", "in_progress"]
    assert labelset.labels[columns].to_numpy().tolist() == [expected] * 3
    assert labelset.verdicts.isna().all(axis=None)
    assert not found(lead, search_query)

    add_trace(lead, "new", ["Nobody checked."])
    assert list(found(lead, search_query)) == ["new"]
    lead.call(take_back, made)
    assert lead.call(load_labelset).reviews.empty and len(found(lead, search_query)) == 4


def test_the_order_learns_from_accepted_and_rejected_hits(lead, ids):
    search_query = SearchQuery("I checked the", "ranked", MODE)
    first = found(lead, search_query)
    assert list(first).index("claims") < list(first).index("balances")
    lead.call(accept_hits, search_query, [first["ledger"]])
    lead.call(reject_hit, search_query, first["weather"])
    assert set(found(lead, search_query)) == {"balances", "claims"}
    lead.call(reject_hit, search_query, first["weather"], False)
    assert {"weather", "forecast"} <= found(lead, search_query).keys()


def test_hits_stay_out_of_a_sample_and_of_finished_reviews(lead, ids):
    search_query = SearchQuery("e", "literal", MODE)
    before = found(lead, search_query)
    name = lead.call(rounds.read_at_random, EVERYTHING, 2)
    read, waiting = (entry["trace_id"] for entry in lead.call(rounds.own_queue, name))
    other = next(trace_id for trace_id in ids.values() if trace_id not in (read, waiting))
    for trace_id in (read, other):
        finish(lead, trace_id)
    estimate = run_report(lead, "estimate", Selection(round=name), {})

    hits = found(lead, search_query).values()
    assert {one.hit.trace_id for one in hits if not one.may_tag} == {read, waiting, other}
    with pytest.raises(NotAllowedError, match="Nothing was tagged"):
        lead.call(accept_hits, search_query, list(before.values()))
    assert len(lead.call(accept_hits, search_query, [one for one in hits if one.may_tag]).labels) == 2
    assert run_report(lead, "estimate", Selection(round=name), {}).equals(estimate)


def test_decisions_and_saved_searches_are_each_persons_own(workspace, lead, ids):
    search_query, other = SearchQuery("checked", "literal", MODE), workspace.session(Actor("annotator-2"))
    first = found(lead, search_query)
    lead.call(accept_hits, search_query, [first["ledger"]])
    lead.call(reject_hit, search_query, first["weather"])
    lead.call(triage.save_search, "checked", {"q": ["checked"]})
    assert len(found(other, search_query)) == 3 and other.call(triage.saved_searches) == {}
    assert lead.call(triage.saved_searches) == {"checked": {"q": ["checked"]}}


def test_a_call_filter_lists_its_calls_by_outcome(lead, corpus):
    import_traces(lead, [corpus.parent / "cases" / "airline_4_trials.json.gz"])
    failed = lead.call(triage_hits, SearchQuery("", "calls"), Selection(tool_error=True))
    assert len(failed.candidates) == 63
    assert all("error" in one.hit.snippet.lower() for one in failed.candidates)
    assert failed.outcomes == {"failure": (22, 69), "success": (7, 31)}
