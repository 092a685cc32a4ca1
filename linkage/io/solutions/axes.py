"""Map the rows and columns of a solution's arrays to identities."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from linkage.exceptions import InputError, quote_value
from linkage.io.ids import ErasedIdFinder, IdsBySide, check_no_unknown_ids, lookup_keys
from linkage.io.options import SOLUTION_CHOICES
from linkage.io.report import ReportBuilder
from linkage.io.tables.table import ParsedTable

_ORDERS = SOLUTION_CHOICES["order"]


@dataclass(frozen=True)
class AxisMapper:
    """Map array indices to keys, by the ids that `file` lists or else by `order`."""

    file: str
    ids: IdsBySide
    order: str | None
    find_erased: ErasedIdFinder
    report: ReportBuilder = field(default_factory=ReportBuilder)
    listed_ids: dict[str, pl.Series] = field(default_factory=dict)

    def describe_order(self) -> str:
        return "the file lists the ids" if len(self.listed_ids) == 2 else _ORDERS[str(self.order)]

    def get_axis_length(self, side: str) -> int | None:
        """Return the length of an axis that covers `side`, or None if its ids are not numbers."""
        if side in self.listed_ids or self.order in (None, "dataset"):
            return len(self.listed_ids.get(side, self.ids[side]))
        numbers = self.ids[side].cast(pl.Int64, strict=False).drop_nulls().to_numpy()
        return int(numbers.max()) + 1 - self._first_id if len(numbers) else None

    def map_to_keys(self, side: str, length: int) -> Any:
        """Return the key of each index of an axis of `length`, or -1 where it is no identity."""
        ids = self.ids[side]
        axis_ids = self._get_axis_ids(side, length)
        keys = lookup_keys(axis_ids, ids)
        unknown = ParsedTable.from_frame(self.file, axis_ids.to_frame("id")).filter_rows(keys.is_null())
        is_erased = pl.col("id").is_in(self.find_erased(side, unknown.frame["id"]))
        if erased_count := unknown.filter_rows(is_erased).frame.height:
            self.report.add_note(self.file, f"{side}s left out, since they were erased: {erased_count:,}")
        unknown = unknown.filter_rows(~is_erased)
        if side in self.listed_ids:
            check_no_unknown_ids(unknown, "id", ids, side)
        elif keys.count() == len(ids):
            # The ids skip some numbers. An axis that is off by one would also miss an id.
            self.report.note_rows(unknown, pl.lit(True), f"{side} numbers that are no id, and so left out")
        else:
            missing_id = quote_value(ids.filter(~ids.is_in(axis_ids.implode()))[0])
            raise InputError(
                f"if {_ORDERS[str(self.order)]}, the {length:,} {side}s do not include the id {missing_id}. "
                "Check the order (--order), or list the ids in the file.",
                self.file,
            )
        return keys.cast(pl.Int64).fill_null(-1).to_numpy()

    @property
    def _first_id(self) -> int:
        return 1 if self.order == "ids-from-1" else 0

    def _get_axis_ids(self, side: str, length: int) -> pl.Series:
        if side not in self.listed_ids and not self.order:
            orders = "; ".join(f"{name} ({meaning})" for name, meaning in _ORDERS.items())
            raise InputError(
                "cannot map the array's rows to ids. Save source_ids and target_ids in the file, or select "
                f"the order (--order): {orders}.",
                self.file,
            )
        if side not in self.listed_ids and self.order != "dataset":
            return pl.Series(np.arange(length) + self._first_id).cast(pl.String)
        axis_ids = self.listed_ids.get(side, self.ids[side])
        if len(axis_ids) != length:
            raise InputError(
                f"the array has {length:,} {side}s, but there are {len(axis_ids):,} ids.", self.file
            )
        if len(duplicates := axis_ids.filter(axis_ids.is_duplicated())):
            raise InputError(f"the {side} id {quote_value(duplicates[0])} is listed twice.", self.file)
        return axis_ids


def convert_id_array(array: Any, name: str) -> pl.Series:
    """Return the variable `name`, an `array` of strings or integers, as ids."""
    values = np.asarray(array).ravel()
    if values.dtype.kind == "f" and (values == np.floor(values)).all() and (np.abs(values) < 2**53).all():
        values = values.astype(np.int64)
    if values.dtype.kind not in "iuU":
        raise InputError(f"ids must be text or integers, got {values.dtype}.", name)
    return pl.Series(
        [str(value).strip().encode(errors="replace").decode() for value in values], dtype=pl.String
    )
