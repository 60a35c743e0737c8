"""The product's colours: Okabe and Ito's colour-blind-safe set, kept to the tones that show on white and on black."""

from masft_core.codebook import Codebook
from masft_core.model import Outcome

BLUE = "#1F7FC1"
"""A little lighter than the original, which is dim on a dark page."""
ORANGE = "#E69F00"
GREEN = "#009E73"
PURPLE = "#CC79A7"
VERMILION = "#D55E00"
SKY = "#56B4E9"
GREY = "#8A8F98"
"""For own codes, and for what is unknown or muted."""

OUTCOME_COLOURS = {"success": GREEN, "failure": VERMILION, "unknown": GREY}
OUTCOME_TITLES: dict[Outcome, str] = {"success": "✓ success", "failure": "✕ failure", "unknown": "? unknown"}
"""With a mark, so that an outcome never rests on its colour alone."""

SERIES = (BLUE, ORANGE, GREEN, PURPLE, VERMILION, SKY)
PATTERNS = ("", "/", ".", "x", "-", "|")
"""Plotly's fill patterns, which tell series apart once the colours repeat."""


def series_colour(index: int) -> str:
    return SERIES[index % len(SERIES)]


def series_pattern(index: int) -> str:
    return PATTERNS[index // len(SERIES) % len(PATTERNS)]


def category_colours(codebook: Codebook) -> dict[str, str]:
    """A colour by category code. Own codes have the empty code."""
    return {"": GREY} | {category.code: series_colour(index) for index, category in enumerate(codebook.categories)}


def mode_colours(codebook: Codebook) -> dict[str, str]:
    """Its category's colour by mode code, for every entry of the codebook."""
    colours = category_colours(codebook)
    retired_first = sorted(codebook.entries, key=lambda mode: mode.in_use)
    return {mode.code: colours.get(mode.category, GREY) for mode in retired_first}


def translucent(colour: str, opacity: float) -> str:
    """A tint that takes on the page behind it, so one value serves light and dark."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:g})"


# Neither scale reaches full strength, so the page's own text colour can be read on every cell.
SEQUENTIAL = ((0.0, translucent(BLUE, 0.05)), (1.0, translucent(BLUE, 0.8)))
DIVERGING = (
    (0.0, translucent(BLUE, 0.8)),
    (0.5, translucent(BLUE, 0.03)),
    (0.5, translucent(VERMILION, 0.03)),
    (1.0, translucent(VERMILION, 0.8)),
)
