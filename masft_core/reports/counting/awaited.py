"""What an imported review still lacks, because its tables arrive one at a time."""

from dataclasses import asdict, dataclass

import orjson

from masft_core.model import AWAITED


@dataclass(slots=True)
class Awaited:
    version: str
    """The review's `updated_at`. Any later change to the review ends the wait."""
    export: str = ""
    """Its `updated_at` in the export that is arriving, if that is another."""
    labels: int = 0
    """How many labels the review has, while some are missing."""
    verdicts: bool = False
    """Whether every mode is unknown meanwhile. A matrix settles them without the labels."""
    attributions: int = 0
    alone: bool = False
    """Whether it came with neither the reviews table nor the matrix, which alone hold reviews that found nothing."""


def read(details: dict[str, str], updated_at: str) -> Awaited:
    stored = orjson.loads(details.get(AWAITED, "{}"))
    if stored.get("version") != updated_at:
        return Awaited(updated_at)
    return Awaited(**{name: value for name, value in stored.items() if name in Awaited.__slots__})


def write(details: dict[str, str], awaited: Awaited) -> None:
    details.pop(AWAITED, None)
    if awaited != Awaited(awaited.version, awaited.export):
        details[AWAITED] = orjson.dumps(asdict(awaited)).decode()
