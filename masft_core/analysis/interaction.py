"""How the agents of a trace interact, measured from its turns alone."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd

from masft_core.analysis.grouping import with_reason
from masft_core.model import Turn

_NOT_AGENTS = {"", "user", "human", "system", "tool", "log", "environment"}
_EVERYONE = {"all", "<all>", "everyone", "*"}
_SHORTEST_LINE = 20
"""Shorter lines, such as a closing brace, repeat without anything being said twice."""
_MOST_BACKWARD = 0.1
_HUB_SHARE = 0.8

SHAPES = {
    "single agent": "Fewer than two agents speak. Users and tools are not agents.",
    "ensemble": "At least half of the agents, and two or more, each answer once and never address one another, and "
    "they were sent the same message or differ in name only by a number.",
    "pipeline": f"At most {_MOST_BACKWARD:.0%} of the messages between agents go back to one that entered earlier.",
    "hub": f"There are three or more agents, and one sends or receives at least {_HUB_SHARE:.0%} of their messages.",
    "peer discussion": "None of the above: agents answer one another with no centre.",
}
"""Each shape's rule. The first that holds decides."""


@dataclass(frozen=True, slots=True)
class Message:
    turn: int
    sender: str
    recipient: str
    inferred: bool
    """The source names no recipient, so it is taken to be whoever speaks next."""


@dataclass(frozen=True, slots=True)
class Profile:
    """One trace's interaction. A share that is undefined is NaN."""

    agents: tuple[str, ...]
    """In the order in which they enter."""
    messages: tuple[Message, ...]
    turns: dict[str, int]
    characters: dict[str, int]
    hub: str | None
    hub_share: float
    repeated_share: float
    overlap_share: float
    shape: str


def profile(turns: Sequence[Turn]) -> Profile:
    """Logs and system prompts take no part. Tool results count only towards repeated text."""
    spoken = {number: turn for number, turn in enumerate(turns) if turn.kind in ("message", "thought", "tool_call")}
    characters: Counter[str] = Counter()
    for turn in spoken.values():
        characters[turn.speaker] += len(turn.text)
    agents = tuple(name for name in characters if name.casefold() not in _NOT_AGENTS)
    messages = _messages(spoken)
    between = [message for message in messages if message.sender in agents and message.recipient in agents]
    hub, hub_share = None, math.nan
    if len(agents) > 2 and between:  # of two agents, both take part in every message
        [(hub, traffic)] = Counter(name for one in between for name in (one.sender, one.recipient)).most_common(1)
        hub_share = traffic / len(between)
    return Profile(
        agents=agents,
        messages=tuple(messages),
        turns=dict(Counter(turn.speaker for turn in spoken.values())),
        characters=dict(characters),
        hub=hub,
        hub_share=hub_share,
        repeated_share=_repeated_share([turn.text for turn in turns if turn.kind not in ("log", "system")]),
        overlap_share=_overlap_share([turn for turn in spoken.values() if turn.speaker in agents]),
        shape=_shape(spoken, agents, between, hub_share),
    )


def _messages(spoken: Mapping[int, Turn]) -> list[Message]:
    speakers = {turn.speaker.casefold(): turn.speaker for turn in spoken.values()}
    messages: list[Message] = []
    next_speaker = next_other = None
    for number, turn in reversed(spoken.items()):
        if turn.speaker != next_speaker:
            next_speaker, next_other = turn.speaker, next_speaker
        named = (turn.recipient or "").strip()
        listed = [named] if named.casefold() in speakers else re.split(r"\s*,\s*", named)
        recipients = [speakers[name.casefold()] for name in listed if named and name.casefold() in speakers]
        if turn.kind == "thought" or (turn.kind == "tool_call" and not recipients):
            continue  # a call is a message only when it goes to another speaker
        if not recipients and named and named.casefold() not in _EVERYONE:
            recipients = [named]
        if recipients:
            messages += [Message(number, turn.speaker, name, False) for name in recipients if name != turn.speaker]
        elif next_other is not None:
            messages.append(Message(number, turn.speaker, next_other, True))
    return messages[::-1]


def _repeated_share(texts: Sequence[str]) -> float:
    """The share of the text that is in lines which an earlier turn already had."""
    seen: set[str] = set()
    repeated = total = 0
    for text in texts:
        lines = [line for line in map(str.strip, text.splitlines()) if line]
        total += sum(map(len, lines))
        repeated += sum(
            len(line) for line in lines if line in seen and (len(line) >= _SHORTEST_LINE or len(lines) == 1)
        )
        seen.update(lines)
    return repeated / total if total else math.nan


def seconds(time: str | None) -> float:
    """A time as a number, or NaN. One without a zone is read as UTC, since only differences matter."""
    try:
        moment = datetime.fromisoformat(time or "")
    except ValueError:
        return math.nan
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _overlap_share(turns: Sequence[Turn]) -> float:
    """Of the time in which some agent is working, the share in which two or more are."""
    events = []
    for turn in turns:
        if (start := seconds(turn.time)) < (end := seconds(turn.end_time)):
            events += [(start, 1, turn.speaker), (end, -1, turn.speaker)]
    working: Counter[str] = Counter()
    busy = shared = last = 0.0
    for moment, step, speaker in sorted(events):
        active = len(+working)
        busy += (moment - last) * (active > 0)
        shared += (moment - last) * (active > 1)
        working[speaker] += step
        last = moment
    return shared / busy if busy else math.nan


def _shape(spoken: Mapping[int, Turn], agents: Sequence[str], between: Sequence[Message], hub_share: float) -> str:
    if len(agents) < 2:
        return "single agent"
    if _is_ensemble(spoken, agents, between):
        return "ensemble"
    place = {agent: number for number, agent in enumerate(agents)}
    if sum(place[one.recipient] < place[one.sender] for one in between) <= _MOST_BACKWARD * len(between):
        return "pipeline"
    return "hub" if hub_share >= _HUB_SHARE else "peer discussion"


def _is_ensemble(spoken: Mapping[int, Turn], agents: Sequence[str], between: Sequence[Message]) -> bool:
    answers = Counter(turn.speaker for turn in spoken.values() if turn.kind == "message")
    once = {agent for agent in agents if answers[agent] == 1}
    stated = [message for message in between if not message.inferred]
    alike: dict[tuple[str, str], set[str]] = defaultdict(set)
    for agent in once:
        alike["name", re.sub(r"[\W_]*\d+$", "", agent.casefold())].add(agent)
    for message in stated:
        if message.recipient in once:
            alike["request", spoken[message.turn].text].add(message.recipient)
    return any(
        len(members) >= max(2, len(agents) / 2)
        and not any(message.sender in members and message.recipient in members for message in stated)
        for members in alike.values()
    )


def traffic(profiles: Sequence[Profile]) -> pd.DataFrame:
    """A row for each sender and recipient, the busiest first."""
    rows = [
        (trace, message.sender, message.recipient, message.inferred)
        for trace, one in enumerate(profiles)
        for message in one.messages
    ]
    pairs = pd.DataFrame(rows, columns=["trace", "sender", "recipient", "inferred"]).groupby(["sender", "recipient"])
    table = pairs.agg(messages=("trace", "size"), inferred=("inferred", "sum"), traces=("trace", "nunique"))
    return table.sort_values("messages", ascending=False, kind="stable").reset_index()


def volume(profiles: Sequence[Profile]) -> pd.DataFrame:
    """A row for each speaker, the one that writes most first."""
    rows = [(name, 1, one.turns[name], size) for one in profiles for name, size in one.characters.items()]
    table = pd.DataFrame(rows, columns=["agent", "traces", "turns", "characters"]).groupby("agent").sum()
    table["share"] = table["characters"] / max(table["characters"].sum(), 1)
    return table.sort_values("characters", ascending=False, kind="stable").reset_index()


def summary(samples: Mapping[str, Sequence[Profile]], sizes: Mapping[str, int]) -> pd.DataFrame:
    """A row for each group: its commonest shape, and the median of each measure over the traces that define it."""
    shares = ("hub_share", "repeated_share", "overlap_share")
    rows = []
    for group, profiles in samples.items():
        shapes = Counter(one.shape for one in profiles)
        hubs = Counter(one.hub for one in profiles if one.hub)
        inferred = pd.Series([message.inferred for one in profiles for message in one.messages], dtype=float)
        row = {
            "group": group,
            "traces": sizes[group],
            "n": len(profiles),
            "shape": max(SHAPES, key=shapes.__getitem__),
            "shape_share": max(shapes.values()) / len(profiles),
            "agents": pd.Series([len(one.agents) for one in profiles]).median(),
            "messages": pd.Series([len(one.messages) for one in profiles]).median(),
            "inferred_share": inferred.mean(),
            "hub": max(hubs, key=hubs.__getitem__, default=None),
        }
        for share in shares:
            values = pd.Series([getattr(one, share) for one in profiles]).dropna()
            row |= {share: values.median(), share.replace("share", "n"): len(values)}
        rows.append(row)
    if not rows:
        return pd.DataFrame(columns=["group", "traces", "n", "shape", *shares, "reason"])
    table = pd.DataFrame(rows)
    no_hub, no_times = table["hub_n"] == 0, table["overlap_n"] == 0
    few, untimed = "A hub needs three or more agents that talk.", "Overlap needs turns with start and end times."
    return with_reason(
        table,
        (table["repeated_n"] == 0, "Nothing is said in these traces."),
        (no_hub & no_times, f"{few} {untimed}"),
        (no_hub, few),
        (no_times, untimed),
        (table["inferred_share"].isna(), "No message is sent."),
    )
