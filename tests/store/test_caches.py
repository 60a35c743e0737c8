from masft_core.access.selection import Selection
from masft_core.reports.counting.population import load_population
from masft_core.runtime.operations import Context
from masft_core.store.database import RESULTS_KEPT
from tests.support import add_review, add_trace


def test_results_that_fall_out_of_use_are_dropped(workspace):
    content = workspace.store.content
    content.tables()
    for number in range(RESULTS_KEPT + 1):
        assert content.cached("in use", [], lambda number=number: number) == 0
        content.cached(f"once {number}", [], lambda: "old")
    assert content.cached("once 0", [], lambda: "new") == "new"
    assert content.cached(f"once {RESULTS_KEPT}", [], lambda: "new") == "old"


def test_people_keep_their_own_counts_until_a_label_changes(workspace, lead, annotator):
    trace = add_trace(lead)
    asks = [(lead, Selection()), (annotator, Selection()), (lead, Selection(rule="any"))]

    def load():
        return [load_population(Context(workspace.store, session.actor), selection) for session, selection in asks]

    assert load() == load()
    add_review(lead, trace, "annotator-2")
    assert [found.judged.sum() for found in load()] == [1, 0, 1]
