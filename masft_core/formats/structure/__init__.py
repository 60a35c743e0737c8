"""The structure of a run: what its reader states, completed by what its turns show."""

from collections.abc import Sequence

from masft_core.formats.structure.calls import calls_of
from masft_core.formats.structure.drafts import Draft
from masft_core.formats.structure.executed import executed_calls
from masft_core.formats.structure.failures import reports_failure
from masft_core.formats.structure.parts import parts_of
from masft_core.model import RunPart, Structure, Turn, Usage

__all__ = ["READERS", "Draft", "executed_calls", "reports_failure", "structure_of"]

READERS = 3
"""The generation of the readers. Raise it in a release that cuts any file's turns or structure differently."""


def structure_of(turns: Sequence[Turn], stated: Sequence[RunPart] = ()) -> Structure:
    calls = calls_of(turns)
    usage = [Usage(n, *turn.tokens) for n, turn in enumerate(turns) if isinstance(turn, Draft) and turn.tokens]
    every_call = sorted([*calls, *executed_calls(turns)], key=lambda call: call.turn)
    return Structure(parts_of(turns, calls, stated), every_call, usage)
