"""Every route, from a foreign site, signed out and in the wrong role."""

import importlib
import json
import pkgutil
import stat
from urllib.parse import urlsplit

import pytest
from starlette.routing import Route
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import masft_core
from masft_core import Project
from masft_core.access import team
from masft_core.errors import NotAllowedError
from masft_core.reports.registry import REPORTS
from masft_core.runtime import operations
from masft_core.runtime.session import FolderSession
from masft_core.web.frame import navigation
from masft_core.web.http.review_routes import MODULES_PATH
from masft_core.web.http.server import ROUTES
from tests.support import Server, add_review, add_trace, label_change

OURS = [(min(route.methods - {"HEAD"}), route.path) for route in ROUTES if isinstance(route, Route)]
PAGES = [f"/{name}" for entries in navigation.SECTIONS.values() for name, _ in entries]
STREAMLITS = [
    "/",
    "/_stcore/host-config",
    "/_stcore/metrics",
    "/media/a.csv",
    "/app/static/a",
    f"{MODULES_PATH}/main.js",
]
EVERY = [*OURS, *(("GET", path) for path in PAGES + STREAMLITS), ("PUT", "/_stcore/upload_file/a/b")]

# Anything but these and the reports must be for leads. Adding a name means having checked it against the policy.
OPEN_TO_ANNOTATORS = """
    accept_hits agreement_overview agreement_trend align_runs apply_changes call_notes confused_modes
    confused_traces content_version count_in_several_files count_tagged count_traces count_without_reference
    counted_labels data_version describe_basis diff_turns differences_beside disputes errors_of filter_choices
    find_evidence find_exchanges find_in_trace find_trace first_trace get_codebook get_parsed_traces get_trace
    get_version hidden_traces is_filled known_traces label_cautions label_part later_window leftovers_of
    likely_configuration list_findings list_rounds list_traces list_versions load_labelset mode_examples
    outcome_cautions outline overview own_queue plan_label_table position_in_queue progress propose_code
    ranked_search read_reviews read_samples reference_of reject_hit repeated_runs require_turns_version review_view
    run_as_on_page sample_cautions samples save_search saved_searches scope_of search search_like selection_size
    siblings_of signal_stops sortable styles_of submit_review suggestions_outside_rounds table_part tagged_passages
    take_back to_recheck trace_choices trace_chunks triage_hits version_cautions whole_table
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("shared") / "project", sign_in=True) as server:
        with FolderSession(server.folder) as session:
            server.trace = add_trace(session)
            add_review(session, server.trace, "colleague", ["FM-1.1"], memo="secret")
        yield server


def join(server, link):
    status, _, headers = server.request("GET", link.removeprefix(server.url))
    return status, headers.get("set-cookie", "")


def signed_in(server, name, role="annotator"):
    return {"Cookie": join(server, server.invite(name, role))[1].split(";")[0]}


def websocket_opens(server, **headers):
    try:
        with connect(f"ws://127.0.0.1:{server.port}/_stcore/stream", additional_headers=headers, proxy=None):
            return True
    except InvalidStatus:
        return False


@pytest.mark.parametrize(
    "foreign", [{"Host": "attacker.example"}, {"Origin": "http://attacker.example"}, {"Origin": "null"}]
)
def test_no_route_answers_another_site(shared, foreign):
    cookie = signed_in(shared, "lead-1", "lead")
    assert {shared.request(method, path, headers=cookie | foreign)[0] for method, path in EVERY} == {403}


def test_no_route_answers_signed_out(shared):
    for headers in ({}, {"Cookie": "masft_name=lead", "X-Masft-Annotator": "lead", "Authorization": "Bearer wrong"}):
        assert {shared.request(method, f"{path}?annotator=lead", headers=headers)[0] for method, path in EVERY} == {
            401,
            403,
        }


def test_the_websocket_needs_sign_in_and_our_own_origin(shared):
    cookie = signed_in(shared, "annotator-1")
    assert websocket_opens(shared, **cookie, Origin=shared.url)
    assert not websocket_opens(shared, Origin=shared.url)
    assert not websocket_opens(shared, **cookie, Origin="http://127.0.0.1:1")


def test_a_link_sets_an_httponly_cookie_until_it_is_revoked(shared):
    link = shared.invite("annotator-2")
    status, cookie = join(shared, link)
    assert status == 303 and "httponly" in cookie.lower() and "samesite=lax" in cookie.lower()
    headers = {"Cookie": cookie.split(";")[0]}
    assert shared.request("GET", "/review", headers=headers)[0] == 200
    stored = b"".join(path.read_bytes() for path in shared.folder.glob("labels.duckdb*"))
    assert urlsplit(link).query.removeprefix("token=").encode() not in stored
    assert headers["Cookie"].split("=")[1].encode() not in stored
    with FolderSession(shared.folder) as session:
        session.call(team.revoke, "annotator-2")
    assert shared.request("GET", "/review", headers=headers)[0] == 401
    assert join(shared, link)[0] == 403


def test_nobody_writes_as_someone_else(shared):
    cookie, body = signed_in(shared, "annotator-3"), {"changes": [label_change(shared.trace, "FM-2.2")]}
    assert shared.request("POST", "/api/changes", body, cookie | {"X-Masft-Annotator": "colleague"})[0] == 403
    assert shared.request("POST", "/api/changes", body | {"annotator": "colleague"}, cookie)[0] == 200
    labels = Project(shared.folder).table("labels")
    assert labels[labels["mode"] == "FM-2.2"]["annotator"].tolist() == ["annotator-3"]


def test_no_route_shows_an_annotator_what_is_hidden(shared):
    cookie = signed_in(shared, "annotator-4")
    asks = [{}, {"reveal": True}, {"compare": True}, {"adjudicate": True}]
    for method, path in OURS:
        for ask in asks if path != "/api/sign-out" else ():
            body = {"trace_id": shared.trace, "trace": shared.trace, **ask} if method == "POST" else None
            status, answer, _ = shared.request(method, f"{path}?table=reviews", body, cookie)
            assert status < 500 and b"secret" not in answer and b"colleague" not in answer, (path, ask)
    assert (
        b"secret" in shared.request("GET", "/api/export?table=reviews", headers=signed_in(shared, "lead-2", "lead"))[1]
    )


def test_the_commands_route_needs_the_token_that_only_the_owner_can_read(shared):
    note = shared.folder / "server.json"
    assert stat.S_IMODE(note.stat().st_mode) == 0o600 and json.loads(note.read_text())["token"]
    assert shared.request("POST", "/api/call", b"", signed_in(shared, "lead-3", "lead"))[0] == 403


def test_every_other_operation_refuses_an_annotator(workspace):
    for module in pkgutil.walk_packages(masft_core.__path__, "masft_core."):
        importlib.import_module(module.name)
    annotator = workspace.session(operations.Actor("annotator-1"))
    ours = {function: lead for function, lead in operations._FOR_LEADS.items() if "masft_core" in function.__module__}
    allowed = {*OPEN_TO_ANNOTATORS.split(), *(f"{name}_report" for name in REPORTS)}
    assert {function.__name__ for function, lead in ours.items() if not lead} == allowed
    for function in (function for function, lead in ours.items() if lead):
        with pytest.raises(NotAllowedError):
            annotator.call(function)


def test_a_local_server_answers_to_loopback_names_only(tmp_path):
    with Server(tmp_path / "project") as server:
        hosts = {
            f"localhost:{server.port}": 200,
            f"[::1]:{server.port}": 200,
            "localhost.example": 403,
            "192.0.2.1": 403,
        }
        assert {name: server.request("GET", "/", headers={"Host": name})[0] for name in hosts} == hosts
        for foreign in (
            {"Origin": "http://localhost:1"},
            {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"},
        ):
            assert {server.request(method, path, headers=foreign)[0] for method, path in EVERY} == {403}
