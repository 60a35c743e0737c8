"""The routes that the review page calls."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypedDict, get_type_hints

from pydantic import Field
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from masft_core.access.masked import project_masker
from masft_core.exporting.run_page import run_page
from masft_core.exporting.shared_run import run_as_on_page, shared_run
from masft_core.masking.options import masking_of
from masft_core.model import stable_id
from masft_core.review import side_by_side
from masft_core.review.changes import ChangeResult
from masft_core.review.editing import apply_changes
from masft_core.review.opening import Request, review_view
from masft_core.review.queue import QueuePosition, position_in_queue
from masft_core.review.reference import Reference, leftovers_of, reference_of
from masft_core.review.transcript_view import shown_turns
from masft_core.review.transcript_view.error_summary import ShownError, errors_of
from masft_core.review.transcript_view.outline import Node
from masft_core.review.transcript_view.styles import Style
from masft_core.review.turns_version import require_turns_version
from masft_core.review.view import ReviewView
from masft_core.runtime.messages import BrowserMessage
from masft_core.runtime.operations import Session
from masft_core.text.repeats import Extent, Piece
from masft_core.web import compat
from masft_core.web.assets import STATIC
from masft_core.web.http.routes import json_route

FILES = STATIC / "review"
MODULES = sorted(path.relative_to(FILES).as_posix() for path in FILES.rglob("*.js"))
MODULES_PATH = f"/masft-review/{stable_id(*((FILES / name).read_bytes() for name in MODULES))}"
"""Changes with the code, so that a browser may keep the modules and need not ask about each on every load."""

TurnNumber = Annotated[int, Field(ge=0, lt=2**31)]


class _Modules(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "private, max-age=31536000, immutable"
        if str(args[0]).endswith(".js"):  # Windows may have them down as plain text, which browsers will not run
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


class ChangesRequest(BrowserMessage):
    changes: list[object]
    """Checked one by one, so that a faulty change does not hold up those behind it."""


class OfTrace(BrowserMessage):
    trace_id: str
    cut: str | None = None
    """Of the turns that the page has."""


class InList(OfTrace):
    list: str = ""
    round: str = ""


class FromTurn(OfTrace):
    start: TurnNumber


class SomeTurns(OfTrace):
    turns: Annotated[list[TurnNumber], Field(max_length=500)]


class TwoTurns(OfTrace):
    earlier: TurnNumber
    later: TurnNumber


class FindRequest(OfTrace):
    query: str
    kind: Literal["fuzzy", "regex"] = "fuzzy"


class TwoRuns(OfTrace):
    beside: str


class PairsOfTurns(TwoRuns):
    pairs: Annotated[list[Annotated[tuple[TurnNumber, TurnNumber], Field(strict=False)]], Field(max_length=500)]


class ShareRequest(OfTrace):
    round: str = ""
    adjudicate: bool = False
    compare: bool = False
    review_ids: list[str]
    """Of the suggestions and other people's reviews to put beside the asker's own."""
    mask: list[str]
    """Empty for the exact text."""


class SharedFile(TypedDict):
    name: str
    html: str
    masking: str


class ChangeResults(TypedDict):
    results: list[ChangeResult]


class TurnDiff(TypedDict):
    pieces: list[Piece]


class FoundHits(TypedDict):
    hits: list[tuple[int, int, int]]


class Leftovers(TypedDict):
    leftovers: dict[str, str]


def _changes(session: Session, body: ChangesRequest) -> ChangeResults:
    return {"results": session.call(apply_changes, body.changes)}


def _view(session: Session, body: Request) -> ReviewView:
    return session.call(review_view, body)


def _queue(session: Session, body: InList) -> QueuePosition:
    return session.call(position_in_queue, body.trace_id, body.list, body.round)


def _turns(session: Session, body: FromTurn) -> shown_turns.Window:
    return session.call(shown_turns.later_window, body.trace_id, body.start)


def _outline(session: Session, body: OfTrace) -> list[Node]:
    return session.call(shown_turns.outline, body.trace_id)


def _styles(session: Session, body: SomeTurns) -> dict[int, Style]:
    return session.call(shown_turns.styles_of, body.trace_id, body.turns)


def _diff(session: Session, body: TwoTurns) -> TurnDiff:
    return {"pieces": session.call(shown_turns.diff_turns, body.trace_id, body.earlier, body.later)}


def _find(session: Session, body: FindRequest) -> FoundHits:
    return {"hits": session.call(shown_turns.find_in_trace, body.trace_id, body.query, body.kind)}


def _reference(session: Session, body: OfTrace) -> Reference:
    return session.call(reference_of, body.trace_id)


def _siblings(session: Session, body: OfTrace) -> side_by_side.Siblings:
    return session.call(side_by_side.siblings_of, body.trace_id)


def _align(session: Session, body: TwoRuns) -> side_by_side.Alignment:
    return session.call(side_by_side.align_runs, body.trace_id, body.beside)


def _words(session: Session, body: PairsOfTurns) -> list[tuple[list[Extent], list[Extent]]]:
    return session.call(side_by_side.differences_beside, body.trace_id, body.beside, body.pairs)


def _leftovers(session: Session, body: OfTrace) -> Leftovers:
    return {"leftovers": session.call(leftovers_of, body.trace_id)}


def _errors(session: Session, body: OfTrace) -> list[ShownError]:
    return session.call(errors_of, body.trace_id)


def _share(session: Session, body: ShareRequest) -> SharedFile:
    masking = masking_of(body.mask or False)
    page = Request(
        trace_id=body.trace_id, round=body.round, adjudicate=body.adjudicate, compare=body.compare, bare=True
    )
    run = shared_run(session.call(run_as_on_page, page, body.review_ids), project_masker(session, masking))
    stem = re.sub(r"\W+", "-", run["trace"]["name"])[:80].strip("-") or run["trace"]["trace_id"]
    return SharedFile(name=f"{stem}.html", html=run_page(run), masking=run["masking"])


def _route(name: str, handle: Callable[[Session, Any], object]) -> Route:
    def in_its_turns_version(session: Session, body: BrowserMessage) -> object:
        try:
            return handle(session, body)
        finally:
            # Afterwards, so that a re-read cannot come between the check and the answer.
            if isinstance(body, OfTrace) and body.cut is not None:
                session.call(require_turns_version, body.trace_id, body.cut)

    return json_route(name, get_type_hints(handle)["body"], in_its_turns_version)


async def _page(_: object) -> Response:
    return HTMLResponse(_DOCUMENT, headers={"Cache-Control": "no-cache"})


_DOCUMENT = compat.document(f"{MODULES_PATH}/{name}" for name in MODULES)
CALLS: dict[str, Callable[[Session, Any], object]] = {
    "changes": _changes,
    "review": _view,
    "review/queue": _queue,
    "review/turns": _turns,
    "review/outline": _outline,
    "review/styles": _styles,
    "review/diff": _diff,
    "review/find": _find,
    "review/reference": _reference,
    "review/siblings": _siblings,
    "review/align": _align,
    "review/words": _words,
    "review/leftovers": _leftovers,
    "review/errors": _errors,
    "review/share": _share,
}
"""By route. `scripts/write_server_types.py` declares their answers for the page's type checker."""
ROUTES = [
    Route("/review", _page),
    Mount(MODULES_PATH, _Modules(directory=FILES)),
    *(_route(name, handle) for name, handle in CALLS.items()),
]
