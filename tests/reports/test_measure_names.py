"""How agreement figures are worded on the page."""

import math

import pytest

from masft_core.reports.agreement.measure_names import Measure


@pytest.mark.parametrize(("low", "high", "text"), [(0.4, 1, "40% to 100%"), (1, 1, ""), (math.nan, math.nan, "")])
def test_an_interval_without_width_is_not_shown_as_certainty(low, high, text):
    assert Measure("Same agent", "").interval(low, high) == text
