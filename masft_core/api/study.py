"""`Project`'s methods that organise people's work."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from masft_core.api import keywords
from masft_core.api.exporting import ExportMethods
from masft_core.errors import UsageError
from masft_core.text.plurals import count

if TYPE_CHECKING:
    import pandas as pd


class StudyMethods(ExportMethods):
    def round(
        self,
        name: str,
        *,
        size: int,
        annotator: str | Iterable[str],
        per_trace: int | None = None,
        stratify: str = "",
        equal: bool = False,
        seed: int = 1,
        hide_reference: bool = False,
        **filters: Any,
    ) -> "pd.DataFrame":
        """Draws a round from the traces that the filters select. Returns its assignments."""
        from masft_core.study import rounds

        if equal and not stratify:
            raise UsageError("Equal strata need a field to stratify by.")
        pool = rounds.Pool(unused=False, among=keywords.selection_of(filters))
        design = rounds.Design(
            keywords.texts(annotator),
            keywords.above_zero("size", size),
            keywords.above_zero_or_none("per_trace", per_trace) or 0,
            keywords.whole_number("seed", seed),
            pool,
            stratify,
            equal,
        )
        name = " ".join(name.split())
        with self._session() as session:
            session.call(rounds.start_round, name, design, hide_reference=hide_reference)
            self._summarise(f"Drew {design.size:,} of {count(session.call(rounds.pool_size, pool), 'trace')}.")
        return self.table("assignments", round=name)

    def invite(self, name: str, *, role: str = "annotator", revoke: bool = False) -> str | None:
        """Returns somebody's sign-in link, or only its path while no server runs. `revoke` ends their link."""
        from masft_core.access import team
        from masft_core.runtime.workspace import read_server_note

        keywords.require_choice("role", role, team.ROLES)
        with self._session() as session:
            if revoke:
                session.call(team.revoke, name)
                return None
            path = session.call(team.invite, name, role)
        if note := read_server_note(self.path):
            if not note.needs_sign_in:
                self._warn(["The running server has no sign-in. For a team, start it with `masft serve --host`."])
            return note.public_url + path
        self._warn(["No server is running. Put its address in front of this path."])
        return path

    def token(self, *, revoke: bool = False) -> str | None:
        """Returns a new token for sending traces to a shared server, and ends the earlier one. `revoke` makes none."""
        from masft_core.importing.live.receiving import set_token
        from masft_core.runtime.backup_and_check import require_project

        require_project(self.path)
        with self._session() as session:
            return session.call(set_token, revoke) or None
