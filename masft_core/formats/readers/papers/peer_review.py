"""Multi-agent peer review: each agent solves, reviews the others and revises, in a chat of its own."""

from itertools import zip_longest
from typing import Any

from masft_core.formats.base import Run
from masft_core.formats.logs import joined
from masft_core.formats.messages.values import records, word
from masft_core.formats.readers.runs import consecutive
from masft_core.model import ParsedTrace, Trace, Turn


def chats_run(chats: dict[str, Any]) -> Run:
    """The chats are woven together exchange by exchange, since a review follows the solutions that it quotes."""
    by_number = sorted(chats, key=lambda key: (len(key), key))
    exchanges = [_exchanges(f"Agent {key}" if key.isdecimal() else key, records(chats[key])) for key in by_number]
    turns: list[Turn] = []
    starts = []
    for number, stage in enumerate(zip_longest(*exchanges, fillvalue=()), 1):
        starts.append((len(turns), f"Stage {number}"))
        turns += [turn for exchange in stage for turn in exchange]
    trace = Trace(turns, system="Peer review")
    trace.structure.parts = consecutive("phase", starts, len(turns))
    return Run(ParsedTrace(trace), chats)


def _exchanges(agent: str, messages: list[dict[str, Any]]) -> list[list[Turn]]:
    exchanges: list[list[Turn]] = [[]]
    for step, message in enumerate(messages):
        role, text = word(message.get("role")) or "user", joined(message.get("content"))
        if role == "assistant":
            exchanges[-1].append(Turn(agent, text, source_step=step))
            exchanges.append([])
        else:
            exchanges[-1].append(Turn(role, text, "system" if role == "system" else "message", agent, source_step=step))
    return exchanges
