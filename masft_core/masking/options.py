"""What to mask in one output."""

from collections.abc import Iterable
from dataclasses import dataclass

from masft_core.errors import MasftError

Mask = bool | str | Iterable[str]
"""What to mask, as users say it."""


@dataclass(frozen=True)
class Masking:
    secrets: bool = True
    emails: bool = False
    patterns: tuple[str, ...] = ()
    """Regular expressions, whose whole matches are masked."""

    def __post_init__(self) -> None:
        for pattern in self.patterns:
            import regex  # every command loads this module

            try:
                regex.compile(pattern)
            except regex.error as error:
                raise MasftError(f"“{pattern}” cannot be masked: it is no regular expression ({error}).") from None

    @property
    def is_on(self) -> bool:
        return self.secrets or self.emails or bool(self.patterns)

    @property
    def kinds(self) -> list[str]:
        """As `masking_of` takes them."""
        return [*(kind for kind in ("secrets", "emails") if getattr(self, kind)), *self.patterns]


SECRETS, NO_MASKING = Masking(), Masking(secrets=False)


def masking_of(mask: Mask) -> Masking:
    """True is secrets, and False nothing. Kinds add to the secrets: `secrets`, `emails`, or a regular expression."""
    if isinstance(mask, bool):
        return SECRETS if mask else NO_MASKING
    kinds = [mask] if isinstance(mask, str) else list(mask) if isinstance(mask, Iterable) else [mask]
    if not all(isinstance(kind, str) and kind for kind in kinds):
        raise MasftError("What to mask must be “secrets”, “emails” or a regular expression.")
    return Masking(True, "emails" in kinds, tuple(kind for kind in kinds if kind not in ("secrets", "emails")))
