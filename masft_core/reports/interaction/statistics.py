"""How the agents of a trace interact, measured from its turns alone."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise

import pandas as pd

from masft_core.model import Turn
from masft_core.reports.counting.grouping import with_reason

SPOKEN = ("message", "thought", "tool_call")
_NOT_AGENTS = {"", "user", "human", "system", "tool", "log", "environment", "exit"}
_EVERYONE = {"all", "<all>", "everyone", "*"}
_SHORTEST_LINE = 20
"""Shorter lines, such as a closing brace, repeat without anything being said twice."""
_MOST_BACKWARD = 0.1
_HUB_SHARE = 0.8

SHAPES = {
    "single agent": "Fewer than two agents speak. Users and tools are not agents.",
    "ensemble": "At least half of the agents, and two or more, each answer once and never address one another, and "
    "they were sent the same message or differ in name only by a number.",
    "hub": f"One agent sends or receives at least {_HUB_SHARE:.0%} of the messages between agents, and it either has "
    "three or more partners, or takes the task from the user, hands work out and gets answers back.",
    "pipeline": f"At most {_MOST_BACKWARD:.0%} of the messages go back to an agent that entered earlier, or three or "
    "more agents each talk only to the ones just before and after them.",
    "peer discussion": "None of the above: agents answer one another with no centre.",
}
"""Each shape's rule. The first that holds decides."""


@dataclass(frozen=True, slots=True)
class SentMessage:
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
    messages: tuple[SentMessage, ...]
    turns: dict[str, int]
    characters: dict[str, int]
    hub: str | None
    """The busiest agent, whatever the shape."""
    hub_share: float
    repeated_share: float
    overlap_share: float
    shape: str


class _Spelling(dict[str, str]):
    """Names that differ only in case are one agent, spelled as it was met first."""

    def __call__(self, name: str) -> str:
        return self.setdefault(name.casefold(), name)


def profile(turns: Sequence[Turn]) -> Profile:
    """Logs and system prompts take no part. Tool results count only towards repeated text."""
    spell = _Spelling()
    spoken = {
        number: replace(turn, speaker=spell(turn.speaker)) for number, turn in enumerate(turns) if turn.kind in SPOKEN
    }
    characters: Counter[str] = Counter()
    for turn in spoken.values():
        characters[turn.speaker] += len(turn.text)
    agents = tuple(name for name in characters if name.casefold() not in _NOT_AGENTS)
    messages = _messages(spoken)
    between = [message for message in messages if message.sender in agents and message.recipient in agents]
    if not between:  # some harnesses prompt every agent as the user, and then only the order of speakers is left
        between = _by_order_of_speaking(spoken, agents)
        handed_on = {message.turn for message in between}
        kept = [message for message in messages if not (message.inferred and message.turn in handed_on)]
        messages = sorted(kept + between, key=lambda message: message.turn)
    hub, hub_share = None, math.nan
    if len(agents) > 2:  # of two agents, both take part in every message
        hub, hub_share = _busiest(between)
    return Profile(
        agents=agents,
        messages=tuple(messages),
        turns=dict(Counter(turn.speaker for turn in spoken.values())),
        characters=dict(characters),
        hub=hub,
        hub_share=hub_share,
        repeated_share=_repeated_share([turn.text for turn in turns if turn.kind not in ("log", "system")]),
        overlap_share=_overlap_share([turn for turn in spoken.values() if turn.speaker in agents]),
        shape=_shape(spoken, agents, between),
    )


def _by_order_of_speaking(spoken: Mapping[int, Turn], agents: Sequence[str]) -> list[SentMessage]:
    order = [(number, turn.speaker) for number, turn in spoken.items() if turn.speaker in agents]
    return [SentMessage(number, one, other, True) for (number, one), (_, other) in pairwise(order) if one != other]


def _named_speakers(named: str, speakers: Mapping[str, str]) -> list[str]:
    """The speakers that a turn's recipient names, alone or with commas between. `speakers` is by folded name."""
    if not named:
        return []
    listed = [named] if named.casefold() in speakers else re.split(r"\s*,\s*", named)
    return [speakers[name.casefold()] for name in listed if name.casefold() in speakers]


def _messages(spoken: dict[int, Turn]) -> list[SentMessage]:
    speakers = {turn.speaker.casefold(): turn.speaker for turn in spoken.values()}
    messages: list[SentMessage] = []
    next_speaker = next_other = None
    goes_on = False  # whether this speaker says more before anyone else does: only the last word hands over
    for number, turn in reversed(spoken.items()):
        if hands_over := turn.speaker != next_speaker:
            next_speaker, next_other, goes_on = turn.speaker, next_speaker, False
        named = (turn.recipient or "").strip()
        recipients = _named_speakers(named, speakers)
        calls_an_agent = recipients or (hands_over and (next_other or "").casefold() not in _NOT_AGENTS)
        if turn.kind == "thought" or (turn.kind == "tool_call" and not calls_an_agent):
            continue
        if not recipients and named and turn.kind == "message" and named.casefold() not in _EVERYONE:
            recipients = [named]
        if recipients:
            messages += [SentMessage(number, turn.speaker, name, False) for name in recipients if name != turn.speaker]
        elif next_other is not None and not goes_on:
            messages.append(SentMessage(number, turn.speaker, next_other, True))
        goes_on = True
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


def _busiest(between: Sequence[SentMessage]) -> tuple[str, float]:
    [(agent, messages)] = Counter(name for one in between for name in (one.sender, one.recipient)).most_common(1)
    return agent, messages / len(between)


def _shape(spoken: Mapping[int, Turn], agents: Sequence[str], between: Sequence[SentMessage]) -> str:
    if len(agents) < 2:
        return "single agent"
    if _is_ensemble(spoken, agents, between):
        return "ensemble"
    if _is_hub(spoken, agents, between):
        return "hub"
    entry_order = {agent: number for number, agent in enumerate(agents)}
    steps = [entry_order[one.recipient] - entry_order[one.sender] for one in between]
    is_chain = len(agents) > 2 and all(abs(step) == 1 for step in steps)
    return (
        "pipeline" if is_chain or sum(step < 0 for step in steps) <= _MOST_BACKWARD * len(steps) else "peer discussion"
    )


def _is_hub(spoken: Mapping[int, Turn], agents: Sequence[str], between: Sequence[SentMessage]) -> bool:
    hub, share = _busiest(between)
    sent = [one for one in between if one.sender == hub]
    received = [one for one in between if one.recipient == hub]
    partners = {one.recipient for one in sent} | {one.sender for one in received}
    has_the_task = hub == agents[0] and next(iter(spoken.values())).speaker not in agents
    hands_out = any(not one.inferred or spoken[one.turn].kind == "tool_call" for one in sent)
    return share >= _HUB_SHARE and (len(partners) > 2 or (has_the_task and hands_out and bool(received)))


def _is_ensemble(spoken: Mapping[int, Turn], agents: Sequence[str], between: Sequence[SentMessage]) -> bool:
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


def _spelling_of(profiles: Sequence[Profile]) -> _Spelling:
    return _Spelling({name.casefold(): name for one in reversed(profiles) for name in one.characters})


def _common_hub(profiles: Sequence[Profile]) -> tuple[str | None, Sequence[Profile]]:
    """The agent that is the hub of most traces with three agents, and those traces. Else nobody, and all traces."""
    spell, measured = _spelling_of(profiles), [one for one in profiles if one.hub]
    by_hub = defaultdict(list)
    for one in measured:
        if one.shape == "hub":
            by_hub[spell(one.hub or "")].append(one)
    return next(((hub, theirs) for hub, theirs in by_hub.items() if 2 * len(theirs) > len(measured)), (None, profiles))


def traffic(profiles: Sequence[Profile]) -> pd.DataFrame:
    """A row for each sender and recipient, the busiest first."""
    spell = _spelling_of(profiles)
    rows = [
        (trace, spell(message.sender), spell(message.recipient), message.inferred)
        for trace, one in enumerate(profiles)
        for message in one.messages
    ]
    pairs = pd.DataFrame(rows, columns=["trace", "sender", "recipient", "inferred"]).groupby(["sender", "recipient"])
    table = pairs.agg(messages=("trace", "size"), inferred=("inferred", "sum"), traces=("trace", "nunique"))
    return table.sort_values("messages", ascending=False, kind="stable").reset_index()


def volume(profiles: Sequence[Profile]) -> pd.DataFrame:
    """A row for each speaker, the one that writes most first."""
    spell = _spelling_of(profiles)
    rows = [(spell(name), 1, one.turns[name], size) for one in profiles for name, size in one.characters.items()]
    table = pd.DataFrame(rows, columns=["agent", "traces", "turns", "characters"]).groupby("agent").sum()
    table["share"] = table["characters"] / max(table["characters"].sum(), 1)
    return table.sort_values("characters", ascending=False, kind="stable").reset_index()


def summary(samples: Mapping[str, Sequence[Profile]], sizes: Mapping[str, int]) -> pd.DataFrame:
    """A row for each group: its commonest shape, and the median of each measure over the traces that define it."""
    shares = ("hub_share", "repeated_share", "overlap_share")
    rows = []
    for group, profiles in samples.items():
        shapes = Counter(one.shape for one in profiles)
        hub, around_hub = _common_hub(profiles)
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
            "hub": hub,
        }
        for share in shares:
            measured = around_hub if share == "hub_share" else profiles
            values = pd.Series([getattr(one, share) for one in measured]).dropna()
            row |= {share: values.median(), share.replace("share", "n"): len(values)}
        rows.append(row)
    if not rows:
        return pd.DataFrame(columns=["group", "traces", "n", "shape", *shares, "reason"])
    table = pd.DataFrame(rows)
    no_hub, no_times = table["hub_n"] == 0, table["overlap_n"] == 0
    few, untimed = "A hub share needs three or more agents.", "Overlap needs turns with start and end times."
    return with_reason(
        table,
        (table["repeated_n"] == 0, "Nothing is said in these traces."),
        (no_hub & no_times, f"{few} {untimed}"),
        (no_hub, few),
        (no_times, untimed),
        (table["inferred_share"].isna(), "No message is sent."),
    )
