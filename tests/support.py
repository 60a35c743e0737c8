"""Ways to make traces and reviews, to run the command, and to run a real server."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

from masft_core.access import team
from masft_core.access.traces import get_trace
from masft_core.codebook import default_codebook
from masft_core.formats.pipeline import FileResult
from masft_core.formats.structure import structure_of
from masft_core.importing.traces.store_traces import store_traces
from masft_core.importing.traces.to_store import traces_to_store
from masft_core.model import Attribution, Label, ParsedTrace, Review, Span, Trace, Turn, stable_id
from masft_core.review.editing import apply_changes
from masft_core.review.storage import save_reviews
from masft_core.runtime.operations import Actor
from masft_core.runtime.session import FolderSession

ROOT = Path(__file__).resolve().parents[1]
ALL_MODES = tuple(mode.id for mode in default_codebook().modes)
LEAD = Actor("lead", lead=True, sees_all=True)


def mode_id(code):
    return default_codebook().find(code).id


def add_trace(session, name="trace", turns=("one two three", "four five six"), reference=None, **fields):
    """Store a trace and return its id. A turn is a `Turn`, a text, or (speaker, text)."""
    made = [
        turn if isinstance(turn, Turn) else Turn(*turn) if isinstance(turn, tuple) else Turn("AB"[number % 2], turn)
        for number, turn in enumerate(turns)
    ]
    trace = Trace(made, name, **{"system": "System", **fields}, trace_id="t" + stable_id(name, made))
    trace.structure = structure_of(made)
    add_readings(session, f"{name}.json", [ParsedTrace(trace, reference or {})])
    return trace.trace_id


def add_readings(session, path, readings):
    """Store traces as if they came from a file, which is not kept."""
    raw = readings[0].trace.trace_id.encode()
    result = FileResult(path, "read", format="masft", raw=raw, readings=readings)
    store_traces(session, traces_to_store(result, with_sources=False))


def add_review(session, trace_id, annotator, modes=(), blames=None, **fields):
    """Store a finished review that covers every mode. A mode is a code, or (code, Span); `blames` is (agent, turn)."""
    review = Review(trace_id, annotator, **{"status": "finished", "modes_covered": ALL_MODES, **fields})
    for mode in modes:
        code, span = (mode, None) if isinstance(mode, str) else mode
        quote = span and span.quote([turn.text for turn in session.call(get_trace, trace_id).turns])
        review.labels.append(Label(stable_id(review.review_id, code, span), mode_id(code), span, quote=quote))
    review.attributions = [Attribution(*blames)] if blames else []
    session.call(save_reviews, [review])
    return review


def change(trace_id, action, **fields):
    """A change as the review page sends it."""
    return {"op_id": uuid.uuid4().hex, "trace_id": trace_id, "action": action, **fields}


def label_change(trace_id, code, span=None, quote=None, label_id=None, **fields):
    place = span and dict(zip(Span.__slots__, span, strict=True))
    label = {"label_id": label_id or uuid.uuid4().hex, "mode_id": mode_id(code), "span": place, "quote": quote}
    return change(trace_id, "put_label", label=label, **fields)


def apply(session, *changes):
    """Apply changes that must all be accepted."""
    results = session.call(apply_changes, changes)
    assert all(result["ok"] for result in results), results


def finish(session, trace_id, *codes, **fields):
    """Tag the whole trace with these modes and finish, as the session's actor."""
    labels = [label_change(trace_id, code, **fields) for code in codes]
    apply(session, *labels, change(trace_id, "set_status", status="finished", **fields))


def masft(*arguments, project, expect=0):
    """Run the command in a process of its own."""
    command = [sys.executable, "-m", "masft_core", *map(str, arguments), "--project", str(project)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=ROOT, timeout=300)
    assert done.returncode == expect and "Traceback" not in done.stderr, done.stderr
    return done


def find_chromium(*preferred):
    """None leaves it to Playwright's own."""
    found = map(shutil.which, (*preferred, "chromium", "google-chrome", "chromium-headless-shell"))
    return os.environ.get("MASFT_CHROMIUM") or next(filter(None, found), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """`masft serve` on loopback. With `sign_in`, people come in through `invite`."""

    def __init__(self, folder, *flags, sign_in=False):
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder.with_name(f"{self.folder.name}-{self.port}.log")
        self.command = [sys.executable, "-m", "masft_core", "serve", "--no-browser", "--port", str(self.port)]
        self.command += ["--project", str(self.folder), *flags, *(["--public-url", self.url] if sign_in else [])]
        self.cwd, self.environment = ROOT, {**os.environ, "MASFT_DEBUG": "1"}
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, cwd=self.cwd, env=self.environment)
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if self.request("GET", "/_stcore/health")[0] == 200:
                    return self
            except OSError:
                time.sleep(0.1)
        self.stop()
        raise AssertionError(self.log.read_text())

    def stop(self):
        """As by `kill -9`, which a project must survive anyway."""
        self.process.kill()
        self.process.wait()

    def request(self, method, path, body=None, headers=None):
        """Returns the status, the body and the headers. A body that is not bytes is sent as JSON."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            data = body if body is None or isinstance(body, bytes) else json.dumps(body)
            connection.request(method, path, data, headers or {})
            response = connection.getresponse()
            return response.status, response.read(), response.headers
        finally:
            connection.close()

    def invite(self, name, role="annotator"):
        """A link that signs somebody in."""
        with FolderSession(self.folder) as session:
            return self.url + session.call(team.invite, name, role)
