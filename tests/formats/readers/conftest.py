import json

import pytest

from masft_core.formats.pipeline import ReadOptions, read_paths


@pytest.fixture
def read(tmp_path):
    """Saves text or a JSON value, imports it, checks its format and gives the file's result."""

    def read(content, format, name="run.json"):
        path = tmp_path / name
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        (result,) = read_paths([path], ReadOptions())
        assert (result.status, result.reason, result.format) == ("read", "", format)
        return result

    return read


@pytest.fixture
def script():
    """A reading's turns as lines: speaker, recipient, kind and text."""

    def script(reading):
        return [
            f"{turn.speaker}{'>' + turn.recipient if turn.recipient else ''} {turn.kind}: {turn.text}"
            for turn in reading.trace.turns
        ]

    return script
