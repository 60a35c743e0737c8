"""Readers for the systems and data sets of the published studies of multi-agent failures."""

from masft_core.formats.base import Format
from masft_core.formats.readers.papers import (
    aegis,
    ag2,
    agent_error_bench,
    agent_process_bench,
    appworld,
    chatdev,
    hyperagent,
    ma_tot,
    magentic_one,
    mast_data,
    metagpt,
    metagpt_messages,
    who_and_when,
    wrapper,
)

LOG_FORMATS: tuple[Format, ...] = (
    hyperagent.FORMAT,
    chatdev.FORMAT,
    metagpt_messages.FORMAT,
    metagpt.FORMAT,
    appworld.FORMAT,
    magentic_one.FORMAT,
    ma_tot.FORMAT,
    ag2.FORMAT,
)
NEWER_FORMATS: tuple[Format, ...] = (
    who_and_when.HISTORY_FORMAT,
    agent_process_bench.FORMAT,
    agent_error_bench.FORMAT,
    aegis.FORMAT,
)
"""Those that the first release lacked. See `formats/first_ids.py`."""


def formats(read_embedded: wrapper.ReadEmbedded) -> tuple[Format, ...]:
    """Two of them wrap transcripts of any format, so they are handed the way to read those."""
    return (wrapper.make_format(read_embedded), mast_data.make_format(read_embedded), who_and_when.FORMAT, *LOG_FORMATS)
