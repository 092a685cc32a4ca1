"""Pagination of data frames, for both pages and the API."""

from typing import Any

import polars as pl


class DataFrameSequence:
    """Adapt a data frame to Django's `Paginator`: a slice is a list of row dictionaries."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __len__(self) -> int:
        return self.frame.height

    def __getitem__(self, rows: slice) -> list[dict[str, Any]]:
        return self.frame[rows].to_dicts()
