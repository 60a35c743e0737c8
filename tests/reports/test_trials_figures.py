import pytest

from masft_core.access.selection import EVERYTHING
from masft_core.reports import trials
from tests.support import add_trace


@pytest.mark.parametrize(("n", "is_crowded"), [(2, False), (5, True)])
def test_many_configurations_get_room_and_one_key_each(lead, n, is_crowded):
    groups = [f"configuration number {number}" for number in range(n)]
    for group in groups:
        for outcome in ("success", "failure"):
            add_trace(lead, group + outcome, task="Refund", outcome=outcome, meta={"config": group})
    layout = trials.trial_grid(lead.call(trials.repeated_runs, EVERYTHING, "config", groups)).figure.layout
    assert layout.meta["wide"] == is_crowded
    assert max(len(line) for name in layout.xaxis.ticktext for line in name.split("<br>")) <= 8
    lines = trials.reliability_lines(lead.call(trials.reliability_report, EVERYTHING, by="config")).figure.data
    assert [line.name for line in lines if line.showlegend] == groups
    assert {line.visible for line in lines if line.fill} == {not is_crowded}
