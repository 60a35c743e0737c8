"""What all of `Project`'s methods share: the way to the folder, and how they tell the caller what happens."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from masft_core.api.keywords import PathLike
from masft_core.runtime.operations import Session
from masft_core.runtime.session import FolderSession

if TYPE_CHECKING:
    import pandas as pd

    from masft_core.masking.masker import Masker
    from masft_core.masking.options import Masking

_MOST_WARNINGS = 10


class ProjectBase:
    """In Python only warnings are heard. A command overrides the private methods, and prints all of it."""

    def __init__(self, path: PathLike, *, create: bool = True) -> None:
        self.path = Path(path).expanduser().absolute()
        if create:
            from masft_core.access.traces import count_traces

            with self._session() as session:
                session.call(count_traces)

    def __repr__(self) -> str:
        return f"Project({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """There is nothing to close."""

    def _session(self) -> AbstractContextManager[Session]:
        return FolderSession(self.path)

    def _masker(self, session: Session, masking: "Masking") -> "Masker":
        from masft_core.access.masked import project_masker

        return project_masker(session, masking)

    def _progress(self, verb: str) -> AbstractContextManager[Callable[[float, str], None]]:
        """Gives a function that takes the share that is done, and what is being worked on."""
        return nullcontext(lambda share, item: None)

    def _warn(
        self, messages: Sequence[str], label: str = "", *, refused: Sequence[str] = (), in_summary: bool = False
    ) -> None:
        """What the caller must know. `refused` names input that was left out while the rest went on.

        With `in_summary`, whoever reads the summary has been told already.
        """
        if lines := [*refused, *messages]:
            if len(lines) > _MOST_WARNINGS:
                lines[_MOST_WARNINGS:] = [f"… and {len(lines) - _MOST_WARNINGS} more"]
            warnings.warn("\n".join(lines), stacklevel=3)

    def _remark(self, message: str) -> None:
        """Something of interest to a person who watches."""

    def _summarise(self, text: str) -> None:
        """What was done, in words. Python has the returned rows for that."""


def frame_of(kind: Any, rows: Sequence[object]) -> "pd.DataFrame":
    """A column for each field of that dataclass."""
    import pandas as pd

    return pd.DataFrame({field.name: [getattr(row, field.name) for row in rows] for field in fields(kind)})
