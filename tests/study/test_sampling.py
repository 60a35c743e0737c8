from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from masft_core.errors import MasftError
from masft_core.random_draw import draw_sample
from masft_core.study.sampling import deal


def population(*sizes):
    return {f"{stratum}-{number}": str(stratum) for stratum, size in enumerate(sizes) for number in range(size)}


def test_the_seed_alone_decides_the_sample():
    traces = population(40, 20)
    sample = draw_sample(traces, 10, seed=7)
    assert sample == draw_sample(dict(reversed(traces.items())), 10, seed=7)
    assert set(sample) != set(draw_sample(traces, 10, seed=8))


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.data())
def test_each_stratum_gets_its_share_or_an_equal_number(sizes, data):
    traces = population(*sizes)
    size = data.draw(st.integers(1, len(traces)))
    shares, equal = (Counter(traces[t] for t in set(draw_sample(traces, size, 1, equal))) for equal in (False, True))
    assert shares.total() == equal.total() == size
    for stratum, available in enumerate(sizes):
        assert abs(shares[str(stratum)] - size * available / len(traces)) < 1
        assert equal[str(stratum)] >= min(available, max(equal.values()) - 1)


@given(st.integers(1, 60), st.integers(1, 7), st.data())
def test_loads_differ_by_one_at_most(traces, team, data):
    names, per_trace = [f"annotator-{number}" for number in range(team)], data.draw(st.integers(1, team))
    dealt = deal(list(population(traces)), names, per_trace, seed=3)
    assert {len(set(chosen)) for chosen in dealt.values()} == {per_trace}
    loads = [sum(name in chosen for chosen in dealt.values()) for name in names]
    assert max(loads) - min(loads) <= 1


def test_every_pair_meets():
    dealt = deal(list(population(12)), list("abcd"), 2, seed=0)
    assert Counter(map(tuple, dealt.values())) == dict.fromkeys(combinations("abcd", 2), 2)


def test_impossible_rounds_are_refused():
    with pytest.raises(MasftError, match="6 cannot be drawn from 5"):
        draw_sample(population(5), 6, seed=0)
    with pytest.raises(MasftError, match="3 annotators when the round has 2"):
        deal(["t"], ["a", "b", "b"], 3, seed=0)
