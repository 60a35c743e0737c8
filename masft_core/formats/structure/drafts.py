"""A turn while it is being read."""

from dataclasses import dataclass, field

from masft_core.model import Turn

Tokens = tuple[int | None, int | None]
"""What one model call read, cached input included, and what it wrote."""


@dataclass(slots=True)
class Draft(Turn):
    """A turn with what its source says of the structure. Turns move until the run is whole, so it has no numbers."""

    tool: str = ""
    """Set on a call whose tool and arguments the source states. Otherwise they are read from the text."""
    arguments: str = ""
    result: Turn | None = field(default=None, repr=False)
    """Set on a call that states its tool, unless nothing answered it."""
    failed: bool | None = None
    """Set on a result, where the source says. Otherwise the text decides."""
    tokens: Tokens | None = None
    works_for: str | None = None
    """The agent that handed this speaker its work, or empty if none did. None where the source does not say."""
    abandoned: bool = False
    """It lies on a branch that a rewind left behind."""

    def plain(self) -> Turn:
        return Turn(self.speaker, self.text, self.kind, self.recipient, self.time, self.end_time, self.source_step)
