"""Signs that a reader has misread a file although it lost no text: calls, failures or speakers that do not add up."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from masft_core.formats.base import Format
from masft_core.formats.messages.printed import PRINTED_OBJECT
from masft_core.model import Trace
from masft_core.text.plurals import agree, count, first_few

SOURCE_BYTES = 300_000
"""So much of a file's start is searched. What the start lacks in the reading, the whole lacks too."""

_AS_THE_USER_SAYS = ("masft", "turn-table", "mapped")
# JSON inside a string has its quotes escaped, and OTLP writes a key and its value as two fields.
_VALUE = rb'\\*"(?:, ?"value": ?(?:\{"stringValue": ?)?|: ?)\\*"([^"\\]{1,80})\\*"'
_CALL_IDS = (b"tool_call_id", b"tool_use_id", b"toolCallId", b"toolUseId", b"tool.call.id", b'"call_id', b'"callID')
_AGENT_NAMES = (b'"gen_ai.agent.name', b'"source_name', b'"agent_name', b'"sender')
_ERROR_FLAGS = {b'"is_error":': b"true", b'"isError":': b"true", b'"exit_code":': b"[1-9]", b'"exitCode":': b"[1-9]"}
_END = 5_000
_SHORTEST_THOUGHT = 30
_CALL_ENDS = ("*" * 20, "</function>", "</tool_call>")
_WRITTEN_CALL = re.compile(r"\*{5} Suggested \w+ [Cc]all|</(?:function|tool_call)>\Z")
_SAYS_FAILED = re.compile(r"(?:[A-Za-z]+ ){1,2}(?:failed|FAILED)[.:!]?\n")
_RAW_MESSAGE = re.compile(
    rf"""\[?{PRINTED_OBJECT.pattern}
    | \[?\s*\{{\s*["']role["']:\ ?["'](?:user|assistant|system|model|tool)
    | \[\s*\{{\s*["']type["']:\ ?["'](?:text|tool_use|tool_call|tool_result|thinking)["']
    | (?:-\ )?role:\ \w+\n\s*(?:parts|content): | (?:type|kind):\ (?:data|\w*(?:[tT]ool|[fF]unction)[\w-]*)\n""",
    re.VERBOSE,
)
_ADVICE = "Check its turns."


def doubts(raw: bytes, found_as: Format, traces: Sequence[Trace]) -> list[str]:
    """Warnings about the traces that were read from these bytes."""
    if found_as.name in _AS_THE_USER_SAYS or not traces:
        return []
    source = raw[:SOURCE_BYTES]
    found = [*_unaccounted(source, traces), *_unnamed_agents(source, traces), *_odd_turns(traces)]
    return [f"It may be misread: {doubt}. {_ADVICE}" for doubt in found]


def _values(keys: tuple[bytes, ...], source: bytes) -> set[str]:
    """Most files have none of the keys, which `in` tells much faster than a pattern."""
    found = (value for key in keys if key in source for value in re.findall(re.escape(key) + _VALUE, source))
    return {value.decode(errors="replace") for value in found}


def _unaccounted(source: bytes, traces: Sequence[Trace]) -> Iterator[str]:
    calls = [call for trace in traces for call in trace.structure.calls]
    has_errors = any(call.error for call in calls)
    ids = _values(_CALL_IDS, source)
    flagged = not has_errors and any(
        key in source and re.search(key + b" ?" + value, source) for key, value in _ERROR_FLAGS.items()
    )
    if len(ids) > len(calls):
        yield f"the file has the ids of {count(len(ids), 'tool call')}, and the turns have {len(calls):,}"
    if flagged and not any(
        turn.kind == "log" and "rror" in turn.text[:200] for trace in traces for turn in trace.turns
    ):
        yield "the file marks an error, and no call was read as failed"


def _unnamed_agents(source: bytes, traces: Sequence[Trace]) -> Iterator[str]:
    """A name that never speaks is a sign only while somebody speaks without a name."""
    names = _values(_AGENT_NAMES, source)
    speakers = {turn.speaker for trace in traces for turn in trace.turns if turn.kind != "log"} if names else set()
    if "assistant" in speakers and (silent := sorted(names - speakers)):
        yield f"the file names {first_few([f'“{name}”' for name in silent], 3)}, and the turns say only “assistant”"


def _odd_turns(traces: Sequence[Trace]) -> Iterator[str]:
    for doubt, find in _SIGNS.items():
        if times := sum(map(find, traces)):
            yield agree(doubt, times)


def _raw_messages(trace: Trace) -> int:
    return sum(turn.kind in ("message", "system") and _RAW_MESSAGE.match(turn.text) is not None for turn in trace.turns)


def _calls_as_text(trace: Trace) -> int:
    """A reply ends with its calls. The first message and the user's may explain how to write one."""
    messages = [turn for turn in trace.turns if turn.kind == "message"]
    ends = (turn.text.rstrip()[-_END:] for turn in messages[1:] if turn.speaker != "user")
    return sum(end.endswith(_CALL_ENDS) and _WRITTEN_CALL.search(end) is not None for end in ends)


def _thoughts_twice(trace: Trace) -> int:
    return sum(
        turn.kind == "thought"
        and after.kind == "thought"
        and (turn.speaker, turn.source_step) == (after.speaker, after.source_step)
        and turn.source_step is not None
        and len(turn.text) > _SHORTEST_THOUGHT
        and turn.text.strip() in after.text
        for turn, after in pairwise(trace.turns)
    )


def _unnoticed_failures(trace: Trace) -> int:
    results = (call.result_turn for call in trace.structure.calls if not call.error)
    return sum(number is not None and _SAYS_FAILED.match(trace.turns[number].text) is not None for number in results)


def _unnamed_successors(trace: Trace) -> int:
    """After a hand-off somebody else speaks, who needs a name."""
    turns = trace.turns
    handoffs = (call for call in trace.structure.calls if call.tool.startswith("transfer_to_") and not call.error)
    results = (call.result_turn for call in handoffs if "human" not in call.tool and call.result_turn is not None)
    return sum(number + 1 < len(turns) and turns[number + 1].speaker == "assistant" for number in results)


def _early_results(trace: Trace) -> int:
    """Also a result without a call, just before a call without a result."""
    calls = trace.structure.calls
    answers = {call.result_turn for call in calls}
    return sum(
        call.result_turn < call.turn
        if call.result_turn is not None
        else call.turn > 0 and call.turn - 1 not in answers and trace.turns[call.turn - 1].kind == "tool_result"
        for call in calls
    )


_SIGNS = {
    "{n} {message is a printed object|messages are printed objects} or raw JSON": _raw_messages,
    "{n} {message holds|messages hold} a tool call that was read as text": _calls_as_text,
    "{n} {thought is|thoughts are} there twice": _thoughts_twice,
    "{n} {result speaks|results speak} of a failure, and {counts|count} as none": _unnoticed_failures,
    "after {n} {hand-off|hand-offs} the speaker has no name": _unnamed_successors,
    "{n} {result comes before its|results come before their} call": _early_results,
}
