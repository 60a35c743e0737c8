"""What the benchmarks of a running server share: requests, a browser, and the way that ratios are printed."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, sync_playwright

from tests.support import Server, find_chromium


def post(server: Server, route: str, body: object, headers: Mapping[str, str]) -> Any:
    """A request as the review page sends it. A refusal ends the benchmark, since it would be timed as a success."""
    status, answer, _ = server.request("POST", f"/api/{route}", body, headers)
    value = json.loads(answer)
    if status != 200 or not all(result["ok"] for result in value.get("results", ())):
        raise SystemExit(f"/api/{route} answered {status}: {answer[:300]!r}")
    return value


def named(annotator: str) -> dict[str, str]:
    return {"X-Masft-Annotator": annotator}


def peak_memory(server: Server) -> float:
    """In MB. Linux only."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


@contextmanager
def chromium() -> Iterator[Browser]:
    path = find_chromium()
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


def at_most(ratio: float, target: float) -> str:
    return f"{ratio:6.2f}× as long (target: at most {target}×, {'met' if ratio <= target else 'MISSED'})"


def at_least(ratio: float, target: float) -> str:
    return f"{ratio:6.1f}× as fast (target: at least {target}×, {'met' if ratio >= target else 'MISSED'})"
