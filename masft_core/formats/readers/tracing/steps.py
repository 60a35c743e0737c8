"""A tree of timed steps, as every tracing tool records it."""

import re
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from masft_core.formats.messages import Message
from masft_core.formats.messages.exchanges import (
    marked_cut_off,
    prompt_of,
    reply_of,
    system_message,
    unwrapped,
)
from masft_core.formats.messages.tokens import tokens_of
from masft_core.formats.messages.values import dig, first, seconds, word
from masft_core.formats.readers.tracing.cut_values import before_the_cut
from masft_core.formats.structure.drafts import Tokens

StepKind = Literal["model", "tool", "agent", "handoff", "other"]

_PLUMBING = re.compile(r"Runnable|[.<:/]|^_|chain|prompt|llm|turn|step", re.IGNORECASE)
_JUMP = re.compile(r"(?:[\w.]*ParentCommand(?:: |\())?Command\(")
"""LangGraph hands over from inside a graph by raising an exception."""


@dataclass(slots=True, eq=False)
class Step:
    id: str
    parent_id: str
    name: str
    kind: StepKind = "other"
    start: Any = None
    end: Any = None
    input: Any = None
    output: Any = None
    error: str = ""
    agent: str = ""
    """Who acts in this step and in those below it."""
    node: str = ""
    """A name to go by if no step names the agent."""
    model: str = ""
    tool: str = ""
    """For a hand-off, the agent that takes over."""
    call_id: str = ""
    tokens: Tokens | None = None
    hit_limit: bool = False
    """The model ran out of tokens."""
    is_input_cut: bool = False
    is_output_cut: bool = False
    """The tracer kept only the start."""
    works_for: str = ""
    parent: "Step | None" = field(default=None, repr=False)
    prompt: list[Message] = field(default_factory=list)
    reply: list[Message] = field(default_factory=list)


def arranged(steps: list[Step]) -> list[tuple[Step, bool]]:
    """Each step as it starts and as it ends, in order, knowing its parent, its messages and its agent."""
    _mend_cut_values(steps)
    _adopt_siblings(steps)
    events = _timeline(steps)
    ordered = [step for step, starts in events if starts]
    _classify(ordered)
    _hand_down_agents(ordered)
    _name_other_agents(ordered)
    _find_leads(ordered)
    return events


def _mend_cut_values(steps: list[Step]) -> None:
    for step in (step for step in steps if step.kind != "tool"):
        if kept := before_the_cut(step.input):
            step.input, step.is_input_cut = kept, True
        if kept := before_the_cut(step.output):
            step.output, step.is_output_cut = kept, True


def _adopt_siblings(steps: list[Step]) -> None:
    """An agent that streams may be traced beside its work. Such work goes to the agent that is running meanwhile."""
    with_work = {step.parent_id for step in steps if step.kind != "other"}
    spans: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
    for step in steps:
        start, end = (seconds(step.start), seconds(step.end)) if step.kind == "agent" else (None, None)
        if start and end and step.agent and step.id and step.id not in with_work:
            spans[step.parent_id].append((start, end, step.id))
    for agents in spans.values():
        agents.sort()
    for step in steps:
        if step.kind in ("model", "tool") and not step.agent and step.parent_id in spans:
            agents, began = spans[step.parent_id], seconds(step.start) or 0.0
            started = bisect_right(agents, began, key=lambda agent: agent[0])
            ended = max(began, seconds(step.end) or 0.0)
            running = [agent_id for _, until, agent_id in agents[max(0, started - 2) : started] if ended <= until]
            if len(running) == 1:
                step.parent_id = running[0]


def _timeline(steps: list[Step]) -> list[tuple[Step, bool]]:
    """Each step's start and end in time order. A step lies within its parent even if the clocks disagree."""
    by_id = {step.id: step for step in steps if step.id}
    starts = {step: seconds(step.start) or 0.0 for step in steps}
    steps = sorted(steps, key=starts.__getitem__)
    children = defaultdict(list)
    for step in steps:
        children[by_id.get(step.parent_id)].append(step)
    events: list[tuple[float, Step, bool]] = []
    entered: dict[Step | None, float] = {None: 0.0}
    latest: dict[Step | None, float] = defaultdict(float)
    for root in children[None] + steps:  # the second list reaches steps whose parents form a cycle
        stack: list[tuple[Step, Step | None, bool]] = [(root, None, True)]
        while stack:
            step, parent, starting = stack.pop()
            if not starting:
                time = max(seconds(step.end) or 0.0, entered[step], latest[step])
                latest[parent] = max(latest[parent], time)
                events.append((time, step, False))
            elif step not in entered:
                step.parent, entered[step] = parent, max(starts[step] or latest[parent], entered[parent])
                events.append((entered[step], step, True))
                stack += [(step, parent, False), *((child, step, True) for child in reversed(children[step]))]
    return [(step, starting) for _, step, starting in sorted(events, key=lambda event: event[0])]


def _classify(steps: list[Step]) -> None:
    """Libraries wrap each other, so one call can be traced several times over. One of them speaks for it."""
    wraps_reply: dict[Step | None, Step] = {}
    for step in reversed(steps):
        inner = wraps_reply.get(step)
        step.error = "" if _JUMP.match(step.error) else step.error
        if step.kind == "model" and inner:
            inner.prompt, inner.tokens = inner.prompt or prompt_of(step.input), inner.tokens or step.tokens
            step.kind, step.input, step.output = "other", None, None
        elif step.kind == "model":
            _read_messages(step)
        if step.kind != "tool" and (step.reply or inner):
            wraps_reply[step.parent] = inner or step
    _find_tools(steps, wraps_reply)


def _read_messages(step: Step) -> None:
    step.prompt, step.reply = prompt_of(step.input), reply_of(step.output)
    step.tokens = step.tokens or tokens_of(unwrapped(step.output))
    if step.is_input_cut:
        step.prompt = _without_torn_parts(step.prompt)
    if step.hit_limit:
        marked_cut_off(step.reply)
    if not any(message.parts for message in step.prompt + step.reply):
        step.reply = []  # with content capture off, messages are traced as bare roles
    if not any(part.kind == "system" for message in step.prompt for part in message.parts):
        # The Responses API echoes the instructions, which tracers leave out of the input.
        step.prompt = system_message(first(unwrapped(step.output), "instructions")) + step.prompt


def _without_torn_parts(prompt: list[Message]) -> list[Message]:
    """Half a call or half a result would pass for a new one, and so would a message that lacks even its text."""
    whole = [message for message in prompt if message.role != "log"]
    if whole:
        whole[-1].is_cut = True
        whole[-1].parts = [part for part in whole[-1].parts if not part.kind.startswith("tool_")]
    return whole


def _find_tools(steps: list[Step], wraps_reply: dict[Step | None, Step]) -> None:
    """A step that has the name of a called tool is that tool. Of nested steps for one call, the outer one stays."""
    called = {part.tool for step in steps for message in step.reply for part in message.parts if part.tool}
    within: dict[Step | None, Step | None] = {None: None}
    for step in steps:
        outer = within[step.parent]
        if step.kind == "other" and step.name in called and step not in wraps_reply:
            step.kind = "tool"
        step.tool = step.tool or step.name
        if outer and outer.kind == step.kind and (step.kind == "model" or outer.tool == step.tool):
            step.kind, step.prompt = "other", []
            step.input, step.output, outer.output = None, None, outer.output or step.output
        within[step] = step if step.kind in ("model", "tool") else None if step.kind == "agent" else outer


def _hand_down_agents(steps: list[Step]) -> None:
    """A step that names no agent has that of the step around it."""
    # OpenAI's Agents SDK puts a whole workflow under one name, which its tracers take for an agent's.
    is_workflow = any(step.kind == "model" and step.name in ("response", "generation") for step in steps)
    is_workflow &= any(step.kind == "agent" and step.parent is not None for step in steps)
    handed_down: dict[Step | None, str] = {None: ""}
    for step in steps:
        if is_workflow and step.kind == "agent" and not (step.parent or step.input) and step.agent == step.name:
            step.kind, step.agent = "other", ""
        if step.parent and step.parent.kind == "tool" and step.agent == step.parent.tool:
            step.agent = ""
        step.agent = step.agent or handed_down[step.parent]
        asked_for = word(dig(unwrapped(step.input), "subagent_type")) if step.kind == "tool" else ""
        handed_down[step] = (asked_for or step.tool) if step.kind == "tool" else step.agent


def _name_other_agents(steps: list[Step]) -> None:
    """In hand-traced code the functions that call the model are the agents, if there are several."""
    callers = {
        step: step.parent.name
        for step in steps
        if step.kind == "model" and step.parent and step.parent.parent and not _PLUMBING.search(step.parent.name)
    }
    several = len(set(callers.values())) > 1
    for step in steps:
        step.agent = step.agent or step.node or (callers.get(step, "") if several else "")


def _find_leads(steps: list[Step]) -> None:
    """An agent that acts inside another's tool call works for that one."""
    above: dict[Step | None, tuple[str, str]] = {None: ("", "")}  # whose tool is running, and whom that one works for
    for step in steps:
        agent, lead = above[step.parent]
        step.works_for = lead if step.agent == agent else agent
        above[step] = (step.agent, step.works_for) if step.kind == "tool" else above[step.parent]
