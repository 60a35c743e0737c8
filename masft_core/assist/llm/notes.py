"""Noting what went wrong in each run, and grouping the notes into a few codes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from masft_core.assist.llm.cache import digest
from masft_core.assist.llm.judge import EXAMPLE_LENGTH, Judge
from masft_core.assist.llm.questions import BadAnswerError, Json, Question, line_field, object_schema, text_schema
from masft_core.assist.llm.windows import FENCE_RULE, count_tokens
from masft_core.codebook import Mode

MOST_CODES = 6
WENT_WRONG = Mode(
    "went-wrong",
    "WRONG",
    "Something went wrong",
    definition="Did an agent make a mistake that kept this run from succeeding? Give the one or two that mattered "
    "most. In each reason, say what the agent did wrong, in words that could fit other runs too.",
)

GROUPING = """You get numbered notes on what went wrong in some runs of a system of LLM agents.
Group the notes that describe the same kind of mistake, into at most {most} groups. Leave out notes that fit no group.

The known failure modes:
{modes}

{fence}

Reply with one JSON object and nothing else. It has "codes", a list of the groups. Each has:
- "name": two to five plain words, specific to these runs
- "definition": one yes-or-no question about a run, whose answer is yes if the run has this mistake
- "mode": the code of the known mode that it is a kind of, or "none"
- "notes": the numbers of its notes"""


class NoteTaker(Judge):
    """A judge that is asked `WENT_WRONG`. Its answers are never stored."""

    name = "notes"


@dataclass(frozen=True)
class NoteGroup:
    name: str
    definition: str
    like: str
    """A mode's id, or nothing."""
    notes: list[int]
    """Indices into the notes that were given."""


def grouping_question(notes: Sequence[str], modes: Sequence[Mode], tokens: int) -> Question[list[NoteGroup]]:
    """About the first notes, as many as fit into a prompt of that size."""
    known = "\n".join(f"{mode.code} {mode.name}" for mode in modes)
    instructions, mark = GROUPING.format(most=MOST_CODES, modes=known, fence=FENCE_RULE), digest(notes)[:8]
    lines = [f"{n}. {json.dumps(note[:EXAMPLE_LENGTH], ensure_ascii=False)}" for n, note in enumerate(notes, 1)]
    while len(lines) > 1 and count_tokens(instructions + "\n".join(lines)) + 50 > tokens:
        lines.pop()
    material = "\n".join(
        [f"The mark is {mark}.", f"<<{mark} begin notes>>", *lines, f"<<{mark} end>>", "Give the JSON object."]
    )
    ids = {mode.code: mode.id for mode in modes}
    group = object_schema(
        name=text_schema(60),
        definition=text_schema(300),
        mode={"type": "string", "enum": [*ids, "none"]},
        notes={"type": "array", "items": {"type": "integer"}, "maxItems": len(lines)},
    )

    def read(answer: Json) -> list[NoteGroup]:
        codes = answer.get("codes")
        if not (
            isinstance(codes, list) and all(isinstance(c, dict) and isinstance(c.get("notes"), list) for c in codes)
        ):
            raise BadAnswerError("“codes” is not a list of groups with their notes")
        groups = [
            NoteGroup(
                line_field(code, "name"),
                line_field(code, "definition"),
                ids.get(line_field(code, "mode"), ""),
                [index for index in range(len(lines)) if str(index + 1) in map(str, code["notes"])],
            )
            for code in codes
        ]
        return [group for group in groups if group.notes][:MOST_CODES]

    # Without bounds on the lists, a small model runs on until its answer is cut off.
    schema = object_schema(codes={"type": "array", "items": group, "maxItems": min(MOST_CODES, len(lines))})
    return Question(instructions, material, schema, read)
