"""Downloads that are too large to pass through a page."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from typing import IO
from urllib.parse import urlencode

import orjson
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from masft_core.access.selection import Selection
from masft_core.errors import MasftError
from masft_core.exporting.masked_tables import masked_export
from masft_core.exporting.study_archive.write import write_study
from masft_core.exporting.table_files import write_table
from masft_core.masking.options import Masking, masking_of
from masft_core.runtime.operations import Session
from masft_core.tables import FILE_FORMATS
from masft_core.web.http.routes import request_session, route

PATH = "/api/export"


def export_url(session: Session, name: str, selection: Selection, file_format: str, bom: bool, masking: Masking) -> str:
    query = {"table": name, "format": file_format, "bom": int(bom), "annotator": session.actor.name}
    return f"{PATH}?" + urlencode(
        {**query, "selection": orjson.dumps(asdict(selection)), "mask": masking.kinds or ""}, doseq=True
    )


def _tuples(value: object) -> object:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _download(request: Request, _: bytes) -> Response:
    query = request.query_params
    name, file_format = query.get("table", ""), query.get("format", "csv")
    if file_format not in FILE_FORMATS and (name, file_format) != ("study", "zip"):
        raise MasftError(f"The format must be one of {', '.join(FILE_FORMATS)}.")
    try:
        given = orjson.loads(query.get("selection", "{}"))
        selection = Selection(**{key: _tuples(value) for key, value in given.items()})  # type: ignore[arg-type]
    except (ValueError, TypeError, AttributeError) as error:
        raise MasftError("The address has no valid selection. Take a new link from the Export page.") from error
    # An empty `mask` asks for the exact text, which a plain table has by default.
    kinds = query.getlist("mask")
    masking = masking_of(kinds if any(kinds) else not kinds and name == "study")
    session = request_session(request)
    with ExitStack() as stack:
        try:
            # It vanishes when it is closed, which unlike deleting an open file works on Windows too.
            file = stack.enter_context(tempfile.TemporaryFile(prefix="masft-export-"))
            if file_format == "zip":
                write_study(session, file, masking=masking)
            else:
                parts = masked_export(session, name, selection, masking).parts
                write_table(parts, file_format, file, bom=query.get("bom") == "1")
            file.flush()
        except OSError as error:
            with suppress(OSError):
                stack.close()  # closing tries the failed write again
            raise MasftError(f"The server cannot put the download together: {error.strerror or error}.") from error
        stack.pop_all()
    headers = {
        "Cache-Control": "no-store",
        "Content-Disposition": f'attachment; filename="{name}.{file_format}"',
        "Content-Length": str(file.tell()),
    }
    return StreamingResponse(_pieces(file), headers=headers, media_type="application/octet-stream")


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while piece := file.read(1 << 20):
            yield piece


ROUTES = [route(PATH, "GET", _download)]
