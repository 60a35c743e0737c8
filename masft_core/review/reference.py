"""What a run is read against: its reference data, set beside what the run did. It is an aid, and no verdict."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypedDict

from masft_core.access import policy
from masft_core.errors import NotAllowedError
from masft_core.formats.structure import expected
from masft_core.model import ExpectedAction, ToolCall, Turn
from masft_core.review.alignment import differing_words
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import leftovers, structures, turns
from masft_core.store.labels import traces
from masft_core.text.repeats import Extent

LONGEST_ANSWER = 20_000
_GIVEN_AS = {"Expected answer": "Answer given", "Expected outputs": "Answer given", "Gold patch": "Patch"}
"""The titles of reference data that have a counterpart, and the title under which a source may state that."""
_PATCH_START = "diff --git "
_NO_AGENTS = ("user", "human", "tool")


class Value(TypedDict):
    text: str
    differs: list[Extent]


class ArgumentDifference(TypedDict):
    name: str
    expected: Value | None
    actual: Value | None


class Action(TypedDict):
    status: expected.ActionStatus | Literal["unexpected"]
    tool: str
    arguments: str
    reads: bool
    turn: int | None
    failed: bool
    differences: list[ArgumentDifference]


class Counterpart(TypedDict):
    title: str
    expected: str
    actual_title: str
    actual: str | None
    turn: int | None


class Reference(TypedDict):
    actions: list[Action] | None
    """Those expected, and then the calls that answer none. None where the source has no list."""
    counterparts: list[Counterpart]
    ending: tuple[int, str] | None
    """Where an action is missing, the last message of an agent, which often says why."""
    texts: dict[str, str]
    """The rest of the reference data, by title."""


@operation()
def reference_of(ctx: Context, trace_id: str) -> Reference:
    key, content = traces.key_of(ctx.store, trace_id), ctx.store.content
    policy.require_reference(ctx, key)
    listed = structures.read_expected(content, [key])[key] if structures.with_checklist(content, [key]) else None
    texts, calls = turns.read_references(ctx.store, [key])[key], structures.read_calls(content, [key])[key]
    return reference_from(texts, listed, calls, lambda: turns.read(ctx.store, [key])[key])


def reference_from(
    stored: Mapping[str, str],
    listed: Sequence[ExpectedAction] | None,
    calls: Sequence[ToolCall],
    read_turns: Callable[[], Sequence[Turn]],
) -> Reference:
    """`listed` is None where the source has no list of actions."""
    texts, actions = dict(stored), None
    if listed is not None:
        texts.pop(expected.ACTIONS_TITLE, None)
        checks, unanswered = expected.compare(listed, calls)
        actions = [*map(_checked, checks), *map(_unexpected, unanswered)]
    titles = [title for title in _GIVEN_AS if title in texts]
    lacks_one = any(action["status"] == "missing" for action in actions or ())
    run = read_turns() if titles or lacks_one else []
    counterparts = [_counterpart(title, texts, run) for title in titles]
    ending = next(iter(_messages(run)), None) if lacks_one else None
    is_shown = ending and any(pair["turn"] == ending[0] for pair in counterparts)
    return Reference(actions=actions, counterparts=counterparts, ending=None if is_shown else ending, texts=texts)


def _messages(run: Sequence[Turn]) -> list[tuple[int, str]]:
    """The agents' messages, or else anybody's, the latest first."""
    said = [(n, turn) for n, turn in enumerate(run) if turn.kind == "message" and turn.text.strip()]
    by_agents = [(n, turn) for n, turn in said if turn.speaker.lower() not in _NO_AGENTS]
    return [(n, turn.text[:LONGEST_ANSWER]) for n, turn in reversed(by_agents or said)]


def _checked(check: expected.Check) -> Action:
    action, call = check.action, check.call
    return Action(
        status=check.status,
        tool=action.tool,
        arguments=action.arguments,
        reads=expected.only_reads(action.tool),
        turn=call.turn if call else None,
        failed=bool(call and call.error),
        differences=[_difference(name, *values) for name, values in check.differences.items()],
    )


def _unexpected(call: ToolCall) -> Action:
    return Action(
        status="unexpected",
        tool=call.tool,
        arguments=call.arguments,
        reads=expected.only_reads(call.tool),
        turn=call.turn,
        failed=bool(call.error),
        differences=[],
    )


def _difference(name: str, wanted: str | None, given: str | None) -> ArgumentDifference:
    in_wanted, in_given = differing_words(wanted or "", given or "")
    return ArgumentDifference(
        name=name,
        expected=None if wanted is None else Value(text=wanted, differs=in_wanted),
        actual=None if given is None else Value(text=given, differs=in_given),
    )


def _says(text: str, output: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(output.replace(',', ''))}(?!\w)", text.replace(",", ""), re.IGNORECASE))


def _counterpart(title: str, texts: dict[str, str], run: Sequence[Turn]) -> Counterpart:
    """Takes its texts out of `texts`. What the source does not state is looked for in the run's last turns."""
    wanted, stated = texts.pop(title), texts.pop(_GIVEN_AS[title], None)
    if title == "Gold patch":
        name = "The run's patch"
        found = [(n, turn.text[at:]) for n, turn in enumerate(run) if (at := turn.text.find(_PATCH_START)) >= 0][::-1]
    else:
        name, found = "Answer given" if stated else "Last message", _messages(run)
    if title == "Expected outputs":
        # These are a list of things to be said at some point, and a dash before a number would read as a minus.
        outputs = [line.removeprefix("- ") for line in wanted.splitlines()]
        wanted = "\n".join(outputs)
        if saying := [(n, text) for n, text in found if any(_says(text, output) for output in outputs)]:
            name, found = "Said", sorted(saying, key=lambda pair: -sum(_says(pair[1], output) for output in outputs))
    if stated:
        found = [(n, stated) for n, text in found if stated.strip() in text]
    turn, actual = found[0] if found else (None, stated)
    return Counterpart(
        title=title, expected=wanted, actual_title=name, actual=actual and actual[:LONGEST_ANSWER], turn=turn
    )


@operation()
def leftovers_of(ctx: Context, trace_id: str) -> dict[str, str]:
    """The texts by their path in the file."""
    key = traces.key_of(ctx.store, trace_id)
    policy.require_reference(ctx, key)
    view = policy.visibility_of(ctx, [key])
    if not view.may_reveal(key):
        raise NotAllowedError("This text may hold other people's labels, so it is hidden until you finish your review.")
    if found := leftovers.read(ctx.store.content, key):
        policy.record_reveals(ctx, view, [key])
    return found
