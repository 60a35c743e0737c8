"""`Project`'s methods that read and edit the codebook. A mode is named by its code, its name or its id."""

from typing import TYPE_CHECKING

from masft_core.api import keywords
from masft_core.api.base import ProjectBase, frame_of
from masft_core.codebook import Mode
from masft_core.errors import NotFoundError
from masft_core.runtime.operations import Session

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ["id", "code", "name", "category", "definition", "distinguish", "example", "counter_example", "memo"]


class CodebookMethods(ProjectBase):
    def codebook(self, *, out_of_use: bool = False) -> "pd.DataFrame":
        """A row for each mode and own code: `id, code, name, category, definition, distinguish, example,
        counter_example, memo, failure, in_use`. With `out_of_use`, also the merged and retired ones.
        """
        from masft_core.access.traces import get_codebook

        with self._session() as session:
            codebook = session.call(get_codebook)
        modes = [*codebook.modes, *(mode for mode in codebook.entries if out_of_use and not mode.in_use)]
        flags = {"failure": [mode.is_failure for mode in modes], "in_use": [mode.in_use for mode in modes]}
        return frame_of(Mode, modes)[_COLUMNS].assign(**flags)

    def add_mode(self, name: str, definition: str = "", *, category: str = "", failure: bool = True) -> str:
        """Adds a mode to a category or, without one, an own code, which need not be a `failure`. Returns its code."""
        from masft_core.study import codebook_edits

        texts = [
            keywords.one_text(*pair) for pair in (("name", name), ("definition", definition), ("category", category))
        ]
        with self._session() as session:
            mode_id = session.call(codebook_edits.add_mode, texts[0], texts[1], texts[2], failure=bool(failure))
            return _find(session, mode_id).code

    def propose_code(self, name: str, definition: str, *, proposer: str, like: str = "") -> None:
        """Leaves a code on the Ask page for a person to accept, rename or drop. `like` is the nearest mode."""
        from masft_core.study.proposed_codes import propose_code

        with self._session() as session:
            session.call(propose_code, name, definition, proposer, like)

    def edit_mode(self, mode: str, *, why: str = "", **changes: str | bool) -> None:
        """Changes the columns that are given as keywords: any but `id` and `in_use`. Each edit is a new version."""
        from masft_core.study import codebook_edits

        with self._session() as session:
            given = {column: value for column, value in changes.items() if value is not None}
            session.call(codebook_edits.edit_mode, _find(session, mode).id, given, why)

    def merge_modes(self, mode: str, into: str, *, why: str = "") -> None:
        """The labels of the first count for the second from now on."""
        from masft_core.study import codebook_edits

        with self._session() as session:
            session.call(codebook_edits.merge_modes, _find(session, mode).id, _find(session, into).id, why)

    def retire_mode(self, mode: str, *, why: str = "") -> None:
        """Its labels are kept, and enter no figure."""
        from masft_core.study import codebook_edits

        with self._session() as session:
            session.call(codebook_edits.retire_mode, _find(session, mode).id, why)

    def restore_mode(self, mode: str) -> None:
        """Undoes a merge or a retirement."""
        from masft_core.study import codebook_edits

        with self._session() as session:
            session.call(codebook_edits.restore_mode, _find(session, mode).id)


def _find(session: Session, text: str) -> Mode:
    """The entry itself, and not the one that it is merged into."""
    from masft_core.access.traces import get_codebook

    if mode := session.call(get_codebook).entry(keywords.one_text("mode", text)):
        return mode
    raise NotFoundError(f"The codebook has no mode “{text}”.")
