"""`Project`'s way from files to the browser."""

from typing import TYPE_CHECKING, Any

from masft_core.api import keywords
from masft_core.api.importing import ImportMethods
from masft_core.api.keywords import Paths
from masft_core.errors import MasftError

if TYPE_CHECKING:
    from masft_core.importing.traces.files import ImportReport


class OpenMethods(ImportMethods):
    def open(self, paths: Paths, *, port: int | None = None, browser: bool = True, **reading: Any) -> str:
        """Imports files with the keywords of `import_traces`, and shows them in the browser: the run's page for one
        run, else Home. Returns that address.

        If no server has the project, it starts one, which ends when this Python does.
        """
        import webbrowser

        from masft_core.runtime.serving import served_at, start_server

        port = keywords.above_zero_or_none("port", port)
        page = page_for(self._import_files(paths, **reading))
        if page is None:
            raise MasftError(f"No trace was found in {', '.join(keywords.path_texts(paths))}, so nothing was opened.")
        flags = [f"--plugin={file.path}" for file in keywords.plugins_in(reading.get("plugin", ()))]
        if port:
            flags.append(f"--port={port}")
        address = (served_at(self.path) or start_server(self.path, flags)) + page
        if browser:
            webbrowser.open(address)
        return address


def page_for(report: "ImportReport") -> str | None:
    """The path of the page that shows what an import read, or None if that is nothing."""
    trace_ids = {row.trace_id for row in report.rows if row.trace_id}
    if len(trace_ids) == 1:
        return f"/review?trace={trace_ids.pop()}"
    return "/" if trace_ids else None
