"""Random histories of one field on three laptops that pass exports to each other."""

import random
from dataclasses import replace

import pytest

from masft_core.model import Attribution, Review, Turn
from masft_core.review import field_times
from masft_core.review.span_mapping import Follower


def merged(review, other, name):
    review = replace(review)
    field_times.merge(review, other, name, False)
    return review


def said(review, name):
    return review.memo if name == "memo" else "".join(cause.reason for cause in review.attributions)


def faults(seed, name):
    chance, laptops, exports, cleared = random.Random(seed), [Review("t", "kim")] * 3, [], set()
    latest = ""
    for step in range(16):
        at, roll = chance.randrange(3), chance.random()
        if roll < 0.5:
            text = chance.choice(["", f"text {step}", f"text {step}"])
            if not text:
                cleared.add(said(laptops[at], name))
            value = text if name == "memo" else [Attribution("A", 0, text)] if text else []
            after = replace(laptops[at], updated_at=f"2030-01-01T00:00:{step:02}.000000Z", **{name: value})
            field_times.note_changes(laptops[at], after)
            laptops[at], latest = after, text or latest
        elif roll < 0.75 or not exports:
            exports.append(laptops[at])
        else:
            laptops[at] = merged(laptops[at], chance.choice(exports), name)

    results = []
    for start in (laptops[0], laptops[1], Review("t", "kim")):
        for other in chance.sample([*laptops, *exports], 3 + len(exports)):
            start = merged(start, other, name)
        results.append(start)
    texts = {said(result, name) for result in results}
    found = {
        "revived": bool(texts & cleared - {""}),
        "lost": latest not in cleared and texts != {latest},
        "differed": len({(said(one, name), one.changed_at.get(name)) for one in results}) > 1,
        "changed again": any(merged(results[0], other, name) != results[0] for other in exports),
    }
    return [(seed, fault) for fault, holds in found.items() if holds]


@pytest.mark.parametrize(("name", "histories"), [("memo", 4000), ("attributions", 500)])
def test_no_order_of_merges_revives_a_cleared_text_loses_the_latest_or_gives_another_result(name, histories):
    assert [fault for seed in range(histories) for fault in faults(seed, name)] == []


@pytest.mark.parametrize(("turn", "moved"), [(1, 2), (0, None)])
def test_a_cause_that_gave_way_follows_a_reread_and_does_not_hold_it_up(turn, moved):
    def blaming(review, second, *turns):
        causes = [Attribution("A", at) for at in turns]
        after = replace(review, updated_at=f"2030-01-01T00:00:0{second}.000000Z", attributions=causes)
        field_times.note_changes(review, after)
        return after

    earlier, later = blaming(Review("t", "kim"), 1, turn), blaming(Review("t", "kim"), 2, 2)
    old, new = ([Turn("A", text) for text in texts] for texts in (["gone", "two", "3"], ["a", "b", "two", "3"]))
    reread = Follower(old, new).review(merged(earlier, later, "attributions"), "t")
    assert [cause.turn for cause in merged(reread, blaming(later, 3), "attributions").attributions] == [moved]
