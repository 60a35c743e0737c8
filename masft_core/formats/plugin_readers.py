"""Users' own readers, which are tried before ours."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import orjson

from masft_core import plugins
from masft_core.formats.base import Document, Format, Run
from masft_core.formats.readers.generic import own
from masft_core.plugins import Plugin, PluginFile

PREFIX = "plugin:"


def formats_of(files: Sequence[PluginFile]) -> dict[Format, Plugin]:
    """Each reads a document's text, and gives no run for one that is not its own."""
    return {_format(plugin): plugin for plugin in plugins.load("reader", files)}


def _format(plugin: Plugin) -> Format:
    def read(document: Document) -> list[Run]:
        text = document.text or ""
        records = records_of(plugin.function(text))
        runs = [run for record in records for run in own.FORMAT.read(replace(document, text=None, data=record))]
        # The id follows from the turns. These lead to the run too, so that a re-read by a better reader finds it.
        digest = hashlib.sha256(text.encode()).hexdigest()
        for number, run in enumerate(runs):
            run.pieces = [text if len(runs) == 1 else [digest, number, len(runs)]]
        return runs

    return Format(PREFIX + plugin.name, plugin.name, plugin.description, lambda document: True, read)


def records_of(runs: Mapping[str, object] | Iterable[Mapping[str, object]] | None) -> list[object]:
    """Runs in our own format, as JSON would hold them."""
    listed = [runs] if isinstance(runs, Mapping) else list(runs or ())
    return orjson.loads(
        orjson.dumps(listed, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    )


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)
