"""Users' own detectors. Each has a review of its own, which covers its one code."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from numbers import Integral
from typing import Any

from masft_core.assist.detectors import Detector, detect
from masft_core.assist.detectors.findings import Finding, turn_span
from masft_core.codebook import Codebook, Mode
from masft_core.errors import MasftError
from masft_core.model import Review, Trace
from masft_core.plugins import Plugin
from masft_core.review.submitting import find_quote
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import codebooks

PREFIX = "detector:"
_KEYS = ("turn", "quote", "reason", "score", "mode")


def mode_of(plugin: Plugin, codebook: Codebook) -> Mode:
    mode = codebook.find(plugin.mode) if plugin.mode else codebook.named(plugin.code)
    if mode is None or not mode.in_use:
        raise MasftError(f"The detector “{plugin.name}” looks for “{plugin.mode}”, which is no mode of the codebook.")
    return mode


@operation(lead=True)
def add_codes(ctx: Context, modes: Sequence[Mode]) -> Codebook:
    """Returns the codebook, with those of these codes that it lacked."""
    if any(mode.id not in ctx.codebook.by_id for mode in modes):
        with ctx.store.labels.transaction() as tx:
            codebooks.add_open_codes(tx, modes, ctx.actor.name)
    return ctx.codebook


def own_review(plugin: Plugin, trace: Trace, codebook: Codebook) -> Review:
    """Whatever goes wrong in the plugin is a `MasftError` that names it."""
    mode = mode_of(plugin, codebook)
    try:
        given = plugin.function(deepcopy(trace)) or ()
        findings = [
            _finding(each, trace, mode, codebook) for each in ([given] if isinstance(given, Mapping) else given)
        ]
    except Exception as error:
        raise MasftError(plugin.failure(error)) from error
    detector = Detector(plugin.name, mode.id, plugin.description, lambda _: findings)
    return detect(trace, [detector], codebook, PREFIX + plugin.name)


def _finding(given: Any, trace: Trace, mode: Mode, codebook: Codebook) -> Finding:
    if isinstance(given, Finding):
        return given
    if not isinstance(given, Mapping) or not isinstance(given.get("turn"), Integral) or given.keys() - set(_KEYS):
        raise MasftError("a finding must be a dict with a “turn”, and perhaps a “quote”, a “reason” and a “score”")
    if given.get("mode") and codebook.find(str(given["mode"])) != mode:
        raise MasftError(f'it covers “{mode.title}” alone, so declare it with @detector(mode="{given["mode"]}")')
    turn, quote = int(given["turn"]), str(given.get("quote") or "")
    span = find_quote(trace, turn, quote)
    return Finding(
        span if span and quote else turn_span(trace, turn), str(given.get("reason") or ""), float(given.get("score", 1))
    )
