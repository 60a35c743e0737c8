"""`Project` as a command uses it: it stays open between calls, and says on the terminal what happens."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from masft_core.api import Project
from masft_core.cli.output import print_json, printable, progress_line, say, say_some
from masft_core.runtime.operations import Session
from masft_core.runtime.session import FolderSession


class CommandProject(Project):
    # The methods behind `import_traces`, `sql` and `search`, for the commands that need no DataFrame.
    import_files, query, write_table = Project._import_files, Project._query, Project._write_table
    hits = Project._hits

    def __init__(self, session: FolderSession, as_json: bool = False) -> None:
        self.path, self._open_session, self._as_json = session.folder, session, as_json
        self.has_refused = False

    def let_go(self) -> None:
        """Closes the project, so that a server can have it. The next call opens it again."""
        self._open_session.close()

    def print_rows(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """With `--json`, for a command that otherwise prints a summary."""
        if self._as_json:
            print_json(rows)

    def summarise(self, text: str) -> None:
        """With `--json`, standard output has the rows alone."""
        if self._as_json:
            say(text)
        else:
            print(printable(text), flush=True)

    _summarise = summarise

    def _session(self) -> AbstractContextManager[Session]:
        return nullcontext(self._open_session)

    def _progress(self, verb: str) -> AbstractContextManager[Callable[[float, str], None]]:
        return progress_line(verb)

    def _warn(
        self, messages: Sequence[str], label: str = "", *, refused: Sequence[str] = (), in_summary: bool = False
    ) -> None:
        if not in_summary:
            say_some(label, messages)
        for message in refused:
            self.has_refused = True
            say(f"Refused: {message}")

    def _remark(self, message: str) -> None:
        say(message)
