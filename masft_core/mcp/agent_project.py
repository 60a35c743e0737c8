"""`Project` as a coding agent uses it: under the agent's name and the policy for agents, with all text masked."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from urllib.parse import urlencode

from masft_core.access.masked import learn_traces
from masft_core.access.traces import content_version
from masft_core.api import Project
from masft_core.masking.masker import Masker
from masft_core.masking.options import Masking
from masft_core.runtime.operations import Actor, Session
from masft_core.runtime.session import FolderSession
from masft_core.runtime.workspace import read_server_note


class LastingMasker:
    """One for all of a server's answers, so that a stand-in that was read can be quoted."""

    def __init__(self, masking: Masking) -> None:
        self._masker, self._lock = Masker(masking), threading.Lock()
        self._learned: object = None

    def current(self, folder: Path) -> Masker:
        # As the owner, since reference data that the agent does not see may give a secret away too.
        with self._lock, FolderSession(folder) as session:
            if (version := session.call(content_version)) != self._learned:
                learn_traces(session, self._masker)
                self._learned = version
        return self._masker


class AgentProject(Project):
    """For one call of a tool."""

    def __init__(self, folder: Path, actor: Actor, masker: Masker) -> None:
        self.path, self.actor, self.masker = folder, actor, masker
        self.cautions: list[str] = []

    def _session(self) -> AbstractContextManager[Session]:
        return FolderSession(self.path, actor=self.actor)

    def _masker(self, session: Session, masking: Masking) -> Masker:
        return self.masker

    def _warn(
        self, messages: Sequence[str], label: str = "", *, refused: Sequence[str] = (), in_summary: bool = False
    ) -> None:
        self.cautions += [*refused, *messages]

    def _made_by(self) -> dict[str, str]:
        return {"saw_labels": str(self.actor.sees_all).lower(), "saw_reference": str(self.actor.sees_reference).lower()}

    def link(self, trace_id: str, turn: int) -> str:
        """Where a person checks the review."""
        path = f"/review?{urlencode({'trace': trace_id, 'turn': turn})}"
        if note := read_server_note(self.path):
            return note.public_url + path
        return f"http://localhost:8501{path} (once the person has run `masft serve --project {self.path}`)"
