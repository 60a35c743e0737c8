"""Ways into a DataFrame whose pandas spelling the type checker cannot follow."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def rows_of(frame: pd.DataFrame) -> list[Any]:
    """Rows with a column as each attribute. The stubs type each as any scalar at once, on which no operation holds."""
    return list(frame.itertuples())


def records_of(frame: pd.DataFrame) -> list[Any]:
    """Rows as dicts, with None for what is missing."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def indices_among(ids: Iterable[str], wanted: pd.Series) -> NDArray[np.intp]:
    """Where each wanted string stands among the ids, or -1. pandas would convert them one by one."""
    found = pc.index_in(pa.array(wanted, pa.large_string()), pa.array(ids, pa.large_string()))
    return found.fill_null(-1).to_numpy().astype(np.intp)


def among(ids: Iterable[str], wanted: Iterable[str]) -> NDArray[np.bool_]:
    """As `isin`, which in pandas converts the wanted strings one by one: a second for 200,000."""
    found = pc.is_in(pa.array(ids, pa.large_string()), pa.array(iter(wanted), pa.large_string()))
    return found.to_numpy(zero_copy_only=False)
