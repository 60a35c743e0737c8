"""The structure of a run, as the product's own format states it. What does not fit is left out, with a warning."""

from dataclasses import astuple
from typing import Any

from masft_core.formats.messages.parts import arguments_text
from masft_core.formats.messages.values import mapping, parsed, whole_number, word
from masft_core.formats.structure import Draft
from masft_core.formats.structure.calls import calls_of
from masft_core.model import PART_KINDS, RunPart, Turn

TURN_FIELDS = frozenset({"tool", "arguments", "result_of", "error", "input_tokens", "output_tokens"})

_FLAGS = {"true": True, "1": True, "false": False, "0": False}


def _number(value: Any) -> int | None:
    """A table with gaps in a column writes 3 as 3.0."""
    return whole_number(word(value).removesuffix(".0"))


def with_calls(turns: list[Turn], stated: list[dict[str, Any]], warnings: list[str]) -> list[Turn]:
    """The turns with what their fields say about calls, results and tokens."""
    if all(map(TURN_FIELDS.isdisjoint, stated)):
        return turns
    drafts = [Draft(*astuple(turn)) for turn in turns]
    for call in calls_of(turns):
        draft, fields = drafts[call.turn], stated[call.turn]
        draft.tool = word(fields.get("tool")) or call.tool
        is_given = fields.get("arguments") is not None
        draft.arguments = arguments_text(parsed(fields["arguments"])) if is_given else call.arguments
        if call.result_turn is not None and stated[call.result_turn].get("result_of") is None:
            draft.result = drafts[call.result_turn]
    for number, (draft, fields) in enumerate(zip(drafts, stated, strict=True)):
        tokens = _number(fields.get("input_tokens")), _number(fields.get("output_tokens"))
        draft.tokens = None if tokens == (None, None) else tokens
        error = word(fields.get("error")).lower()
        draft.failed = _FLAGS.get(error, True) if error else None
        if fields.get("result_of") is not None:
            made = _number(fields["result_of"])
            if made is not None and made < number and drafts[made].tool and draft.kind == "tool_result":
                drafts[made].result = draft
            else:
                warnings.append(f"Turn {number}: “result_of” must be on a result and give the turn of an earlier call.")
    return list(drafts)


def stated_parts(stated: Any, n_turns: int, warnings: list[str]) -> list[RunPart]:
    parts = []
    for fields in map(mapping, stated if isinstance(stated, list) else filter(None, [stated])):
        name, kind = word(fields.get("name")), word(fields.get("kind")).lower().replace("-", "_")
        first, last = _number(fields.get("first_turn")), _number(fields.get("last_turn"))
        if kind not in PART_KINDS:
            warnings.append(f"The part “{name}” was left out. Its “kind” must be one of {', '.join(PART_KINDS)}.")
        elif first is None or last is None or not first <= last < n_turns:
            warnings.append(f"The part “{name}” was left out. Its turns must lie between 0 and {n_turns - 1}.")
        else:
            parts.append(RunPart(PART_KINDS[PART_KINDS.index(kind)], name or kind, first, last))
    return _nested(parts, warnings)


def _nested(parts: list[RunPart], warnings: list[str]) -> list[RunPart]:
    kept: list[RunPart] = []
    around: list[RunPart] = []
    for part in sorted(parts, key=lambda part: (part.first_turn, -part.last_turn)):
        while around and around[-1].last_turn < part.first_turn:
            around.pop()
        if around and around[-1].last_turn < part.last_turn:
            warnings.append(f"The part “{part.name}” was left out. It lies partly inside “{around[-1].name}”.")
        else:
            kept.append(part)
            around.append(part)
    return kept
