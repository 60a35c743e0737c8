"""Readers for the systems and data sets of the published studies of multi-agent failures."""

from masft_core.formats.base import Format
from masft_core.formats.study import hyperagent, who_and_when

LOG_FORMATS: tuple[Format, ...] = (hyperagent.FORMAT,)
FORMATS: tuple[Format, ...] = (who_and_when.FORMAT, *LOG_FORMATS)
