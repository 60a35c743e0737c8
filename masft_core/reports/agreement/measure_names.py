"""What the agreement measures are called, and what they mean in a line."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    title: str
    meaning: str
    beyond_chance: bool = False
    """0 is what chance gives and 1 is perfect. Any other measure is a share."""

    def text(self, value: float) -> str:
        if math.isnan(value):
            return "undefined"
        return f"{value:.2f}".replace("-0.00", "0.00").replace("-", "−") if self.beyond_chance else f"{value:.0%}"

    def interval(self, low: float, high: float) -> str:
        """Empty if there is none, or if it has no width: "100% to 100%" of six pairs would read as certainty."""
        return f"{self.text(low)} to {self.text(high)}" if high - low > 1e-9 else ""

    def band(self, value: float) -> str:
        """Landis and Koch's word for the figure as it is shown."""
        if not self.beyond_chance or math.isnan(value):
            return ""
        bands = ((0.8, "almost perfect"), (0.6, "substantial"), (0.4, "moderate"), (0.2, "fair"), (0, "slight"))
        return next((word for floor, word in bands if round(value, 2) > floor), "no better than chance")


_SCALE = "1 is perfect and 0 is what chance gives."

ON_VERDICTS = {
    "mean_cohen_kappa": Measure("Cohen's kappa", f"The mean over pairs of annotators. {_SCALE}", True),
    "krippendorff_alpha": Measure("Krippendorff's alpha", f"All annotators at once, with gaps allowed. {_SCALE}", True),
    "fleiss_kappa": Measure("Fleiss' kappa", f"All annotators at once. {_SCALE}", True),
    "gwet_ac1": Measure("Gwet's AC1", f"Unlike kappa, it stays high for a rare mode. {_SCALE}", True),
    "positive_agreement": Measure("Positive agreement", "When one annotator finds a mode, how often another does too."),
    "raw_agreement": Measure("Raw agreement", "How often two verdicts are the same, “absent” included."),
}
ON_SPANS = {
    "overlap_f1": Measure("Overlap F1", "How often another annotator marks an overlapping passage with the same mode."),
    "unitizing_alpha": Measure("Unitizing alpha", f"How well passages match, character by character. {_SCALE}", True),
}
ON_ATTRIBUTIONS = {
    "attribution_same_agent": Measure("Same agent", "Two annotators blame the same agent."),
    "attribution_same_turn": Measure("Same turn", "They name the same decisive turn."),
    "attribution_turn_within_1": Measure("Within 1 turn", "Their decisive turns are at most 1 apart."),
    "attribution_turn_within_3": Measure("Within 3 turns", "Their decisive turns are at most 3 apart."),
    "attribution_turn_within_5": Measure("Within 5 turns", "Their decisive turns are at most 5 apart."),
}
ON_OWN_ROUNDS = {
    "own_kappa": Measure("Cohen's kappa", f"An annotator against their own earlier round. {_SCALE}", True),
    "own_raw_agreement": Measure("Same verdict", "How often an annotator repeats their own earlier verdict."),
}
MEASURES = {
    "cohen_kappa": Measure("Cohen's kappa", _SCALE, True),
    **ON_VERDICTS,
    **ON_SPANS,
    **ON_ATTRIBUTIONS,
    **ON_OWN_ROUNDS,
}
