import math

import pytest

from masft_core.model import Turn
from masft_core.reports.interaction.statistics import profile, summary, traffic, volume


def talk(script):
    """Turns from "a>b b": a speaks to b, then b speaks to nobody in particular."""
    steps = [step.partition(">") for step in script.split()]
    return [Turn(who, f"text {number}", recipient=whom or None) for number, (who, _, whom) in enumerate(steps)]


@pytest.mark.parametrize(
    ("script", "shape"),
    [
        ("", "single agent"),
        ("user bot user bot", "single agent"),
        ("user writer tester reviewer", "pipeline"),
        ("boss>a a boss>b b boss>a a boss>c c", "hub"),
        ("user solver_1 solver_2 solver_3 judge", "ensemble"),
        ("stage1>stage2 stage2>stage3 stage3", "pipeline"),
        ("a b c a b c a b c", "peer discussion"),
        ("user boss>a a boss>a a boss", "hub"),
        ("coder tester reviewer tester reviewer", "pipeline"),
        ("user>a a user>b b user>c c user>a a user>b b", "peer discussion"),
        ("user a b a b", "peer discussion"),
    ],
)
def test_shapes(script, shape):
    assert profile(talk(script)).shape == shape


def test_agents_given_one_request_are_an_ensemble():
    turns = [Turn("lead", "Solve it", recipient="ann, bob"), *talk("ann>lead bob>lead lead")]
    assert profile(turns).shape == "ensemble"


def test_a_missing_recipient_is_whoever_speaks_next_and_is_marked():
    table = traffic([profile(talk("a>B a a b>all c"))]).set_index(["sender", "recipient"])
    assert table[["messages", "inferred"]].to_dict("index") == {
        ("a", "b"): {"messages": 2, "inferred": 1},
        ("b", "c"): {"messages": 1, "inferred": 1},
    }


def test_an_agent_called_as_a_tool_is_sent_a_message():
    called = profile([Turn("user", "x"), Turn("boss", "y", "tool_call", "Task"), *talk("helper boss")])
    assert [one.recipient for one in called.messages] == ["boss", "helper", "boss"]
    assert called.shape == "hub"


def test_hub_share_needs_three_agents():
    assert math.isnan(profile(talk("a b a")).hub_share)
    star = profile(talk("h>a a>h h>b b>a"))
    assert (star.hub, star.hub_share) == ("h", 0.75)


def test_tools_and_logs_are_not_conversation():
    turns = [Turn("a", "12345", "tool_call", "grep"), Turn("tool", "x" * 99, "tool_result"), Turn("a", "y" * 99, "log")]
    assert profile(turns).messages == ()
    assert volume([profile(turns)])[["agent", "characters"]].to_numpy().tolist() == [["a", 5]]


def test_repeated_text_is_long_lines_seen_in_an_earlier_turn():
    line = "a" * 28
    turns = [Turn("a", f"{line}\n}}"), Turn("b", f"  {line}\n}}"), Turn("b", line, "log")]
    assert profile(turns).repeated_share == 28 / 58


def test_overlap_is_time_shared_by_different_agents():
    def working(who, start, end):
        return Turn(who, "x", time=f"2025-01-01T00:00:{start:02}", end_time=f"2025-01-01T01:00:{end:02}+01:00")

    assert (
        profile([working("a", 0, 6), working("a", 1, 2), working("b", 4, 8), working("b", 20, 22)]).overlap_share == 0.2
    )
    row = summary({"all": [profile([Turn("a", "x", time="2025-01-01T00:00:00")])]}, {"all": 1}).iloc[0]
    assert math.isnan(row["overlap_share"])
    assert "end times" in row["reason"]


def described(*scripts):
    profiles = [profile(talk(script)) for script in scripts]
    return summary({"all": profiles}, {"all": len(profiles)}).iloc[0]


def test_a_hub_is_named_only_beside_its_own_traces():
    star = "{0}>a a>{0} {0}>b b>{0} {0}>c c>{0}".format
    mostly = described(star("boss"), star("Boss") + " a>b", star("chief"))
    assert (mostly["hub"], mostly["hub_n"], mostly["hub_share"]) == ("boss", 2, pytest.approx((1 + 6 / 7) / 2))
    varied = described(star("boss"), star("chief"), star("head"))
    assert (varied["hub"], varied["hub_n"]) == (None, 3)


def test_agents_prompted_in_turn_are_a_pipeline_with_no_hub_whose_graph_shows_it():
    script = "user>a a user>b b user>c c"
    assert described(script)[["shape", "hub"]].tolist() == ["pipeline", None]
    arrows = traffic([profile(talk(script))])
    assert set(arrows["sender"] + ">" + arrows["recipient"]) == {"user>a", "user>b", "user>c", "a>b", "b>c"}


def test_names_that_differ_in_case_are_one_agent():
    profiles = [profile(talk("boss>Spotify spotify>boss Spotify")), profile(talk("boss>SPOTIFY SPOTIFY"))]
    assert profiles[0].agents == ("boss", "spotify")
    assert volume(profiles).set_index("agent")["traces"].to_dict() == {"spotify": 2, "boss": 2}
    assert traffic(profiles).iloc[0][["recipient", "messages"]].tolist() == ["spotify", 2]
