"""Results go to standard output; progress and warnings go to standard error."""

import json
import math
import re
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

    import pandas as pd

_MOST_LINES = 20
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Without the control characters by which a trace or a file's name could steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def say(message: str) -> None:
    print(("\r\x1b[K" if sys.stderr.isatty() else "") + printable(message), file=sys.stderr, flush=True)


def say_some(label: str, messages: Sequence[str]) -> None:
    """The first few, each after the label if there is one."""
    start = f"{label}: " if label else ""
    for message in messages[:_MOST_LINES]:
        say(start + message)
    if len(messages) > _MOST_LINES:
        say(f"{start}… and {len(messages) - _MOST_LINES:,} more.")


@contextmanager
def progress_line(verb: str) -> Iterator["Callable[[float, str], None]"]:
    """A callback for (share done, current item): one live line on a terminal, else a line every few seconds."""
    live, last = sys.stderr.isatty(), time.monotonic()

    def show(share: float, item: str) -> None:
        nonlocal last
        if time.monotonic() - last >= (0.1 if live else 5):
            last = time.monotonic()
            line = printable(f"{verb} {share:4.0%} {item}")
            if live:
                print(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr, flush=True)
            else:
                say(line)

    try:
        yield show
    finally:
        if live:
            print("\r\x1b[K", end="", file=sys.stderr)


@contextmanager
def still_working(verb: str, every: float = 3.0) -> Iterator[None]:
    """For work that cannot tell how far it is: says how long it has been going."""
    done, start = threading.Event(), time.monotonic()

    def tell() -> None:
        while not done.wait(every):
            say(f"{verb} … {time.monotonic() - start:.0f} s")

    thread = threading.Thread(target=tell, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _json_value(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def records(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    return [{str(name): _json_value(value) for name, value in row.items()} for row in frame.to_dict("records")]


def print_json(rows: Iterable[Mapping[str, Any]]) -> None:
    lines = [json.dumps(row, ensure_ascii=False, default=str) for row in rows]
    print("[\n" + ",\n".join(lines) + "\n]" if lines else "[]")


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.2g}" if 0 < abs(value) < 0.0001 else f"{value:.4f}"
    return printable(" ".join((", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)).split()))


def print_table(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    lines = [list(map(_cell, columns)), *([_cell(row[name]) for name in columns] for row in rows)]
    widths = [max(len(line[place]) for line in lines) for place in range(len(columns))]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_frame(frame: "pd.DataFrame", *, as_json: bool) -> None:
    if as_json:
        print_json(records(frame))
    else:
        print_table(list(frame.columns), records(frame))
