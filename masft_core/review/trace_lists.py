"""Lists of traces to review one after another. Each is a file, so that its address outlives the server."""

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from masft_core.access import policy
from masft_core.errors import StorageError
from masft_core.model import stable_id
from masft_core.runtime.operations import Context
from masft_core.store.labels import rereads, traces

FOLDER = "lists"
KEPT = 1_000


@dataclass(frozen=True)
class Stop:
    """A trace, and the turn or label in it to open."""

    trace_id: str
    turn: int | None = None
    start: int | None = None
    end: int | None = None
    """With `start`, a hit in the turn, in code points."""
    label: str | None = None
    round: str | None = None


@dataclass(frozen=True)
class TraceList:
    title: str
    stops: list[Stop]
    """One for each trace."""
    maker: str = ""
    rests_on_labels: bool = True
    """Whether labels decided its traces, their order or their turns, which it would then give away."""
    origin: str = ""
    """The address of the page that it came from."""


_SHAPE = TypeAdapter(TraceList)


def save(folder: Path, listed: TraceList) -> str:
    """Returns its name, which follows from what it holds. Only the lists saved last are kept."""
    content = orjson.dumps(listed)
    name = stable_id(content)[:12]
    path = folder / FOLDER / f"{name}.json"
    try:
        if path.exists():
            path.touch()
            return name
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(f".{secrets.token_hex(4)}")
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise StorageError(f"The list cannot be saved in {path.parent}: {error.strerror or error}.") from error
    with suppress(OSError):  # Somebody else may be clearing up too.
        for old in sorted(path.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-KEPT]:
            old.unlink()
    return name


def load(ctx: Context, name: str) -> TraceList | None:
    """None if there is no such list, or if it would tell the actor of labels that are hidden from them."""
    if not re.fullmatch(r"\w{1,32}", name):
        return None
    try:
        path = ctx.store.folder / FOLDER / f"{name}.json"
        listed = _after_rereads(ctx, _read(path), datetime.fromtimestamp(path.stat().st_mtime, UTC))
    except (OSError, ValueError):
        return None
    # On a server without sign-in, one may give a name after making a list.
    if not listed.rests_on_labels or listed.maker == ctx.actor.name or (not listed.maker and ctx.actor.lead):
        return listed
    keys = traces.find_keys(ctx.store, [stop.trace_id for stop in listed.stops]).values()
    return listed if ctx.actor.sees_all and not policy.visibility_of(ctx).count_hidden(keys) else None


def _after_rereads(ctx: Context, listed: TraceList, saved_at: datetime) -> TraceList:
    """A hit in turns that a re-read has since replaced leads to its trace, and to no turn in it."""
    formers, stops = rereads.former_turns_versions(ctx.store), dict[str, Stop]()
    for stop in listed.stops:
        if stop.trace_id in formers and datetime.fromisoformat(formers[stop.trace_id][-1].ended_at) > saved_at:
            stop = Stop(rereads.current_id(ctx.store, stop.trace_id), label=stop.label, round=stop.round)
        stops.setdefault(stop.trace_id, stop)
    return replace(listed, stops=list(stops.values()))


@lru_cache(maxsize=8)
def _read(path: Path) -> TraceList:
    return _SHAPE.validate_json(path.read_bytes())
