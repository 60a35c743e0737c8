"""Agreement coefficients, each a function of sums that add up over items.

The last axis of an argument holds the sums, so one call scores every mode in every bootstrap resample.
A coefficient that is undefined is NaN.
"""

from typing import NamedTuple

import numpy as np

from masft_core.reports.intervals import ratio

_ROUNDING = 1e-12


def _beyond_chance(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    room = 1 - expected
    return ratio(observed - expected, np.where(room > _ROUNDING, room, 0))


def cohen_kappa(table: np.ndarray) -> np.ndarray:
    """The last two axes count items by the first annotator's answer and the second's."""
    items = table.sum(axis=(-2, -1))
    observed = ratio(np.trace(table, axis1=-2, axis2=-1), items)
    return _beyond_chance(observed, ratio((table.sum(axis=-1) * table.sum(axis=-2)).sum(axis=-1), items**2))


class AgreementSums(NamedTuple):
    """What the coefficients for any number of annotators need to know. The last five have an entry per answer."""

    items: np.ndarray
    """Items with at least two answers. Only these enter the other sums, except `all_shares`."""
    agreement: np.ndarray
    """Each item's share of pairs that agree."""
    coincidences: np.ndarray
    """The trace of Krippendorff's coincidence matrix."""
    answers: np.ndarray
    shares: np.ndarray
    all_shares: np.ndarray
    """Gwet estimates chance from items with a single answer too."""
    agreeing_pairs: np.ndarray
    possible_pairs: np.ndarray

    @classmethod
    def of(cls, sums: np.ndarray) -> "AgreementSums":
        return cls(sums[..., 0], sums[..., 1], sums[..., 2], *np.split(sums[..., 3:], 5, axis=-1))


def item_sums(counts: np.ndarray) -> np.ndarray:
    """Each item's part of the `AgreementSums`, from the number of annotators who gave it each answer."""
    raters = counts.sum(axis=-1, keepdims=True)
    paired = raters >= 2
    others = np.maximum(raters - 1, 1)
    shares = counts / np.maximum(raters, 1)
    agreeing = counts * (counts - 1)
    coincidences = agreeing.sum(axis=-1, keepdims=True) / others
    agreement = coincidences / np.maximum(raters, 1)
    parts = [paired, agreement, coincidences, counts * paired, shares * paired, shares, agreeing]
    return np.concatenate([*parts, counts * others * paired], axis=-1, dtype=float)


def raw_agreement(sums: AgreementSums) -> np.ndarray:
    return ratio(sums.agreement, sums.items)


def positive_agreement(sums: AgreementSums) -> np.ndarray:
    """How often another annotator also says "present" (answer 1) when one does. For two annotators this is F1."""
    return ratio(sums.agreeing_pairs[..., 1], sums.possible_pairs[..., 1])


def fleiss_kappa(sums: AgreementSums) -> np.ndarray:
    return _beyond_chance(raw_agreement(sums), ratio((sums.shares**2).sum(axis=-1), sums.items**2))


def krippendorff_alpha(sums: AgreementSums) -> np.ndarray:
    answers = sums.answers.sum(axis=-1)
    expected = ratio((sums.answers * (sums.answers - 1)).sum(axis=-1), answers * (answers - 1))
    return _beyond_chance(ratio(sums.coincidences, answers), expected)


def gwet_ac1(sums: AgreementSums) -> np.ndarray:
    shares = ratio(sums.all_shares, sums.all_shares.sum(axis=-1, keepdims=True))
    return _beyond_chance(raw_agreement(sums), (shares * (1 - shares)).sum(axis=-1) / (shares.shape[-1] - 1))
