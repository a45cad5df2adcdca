"""A dict of arrays, a record array or a data frame, as columns that the extension can copy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from batc._native import InputError

Cells: TypeAlias = NDArray[np.float64] | NDArray[np.bool_] | list[str]

# Greater integers can share a float, which would join series that have them for names.
EXACT_INTEGERS = 2**53


@dataclass(frozen=True)
class Table:
    columns: list[tuple[str, Cells]]


def read_table(table: Any, mentions: str | None) -> Table:
    keys = column_keys(table)
    if not keys:
        raise InputError("the table has no columns")
    columns: list[tuple[str, Cells]] = []
    for key in keys:
        name, column = str(key).strip(), table[key]
        if not hasattr(column, "__len__") or isinstance(column, str):
            raise InputError(f"the column `{name}` is not a sequence of cells")
        if mentions is None or may_mention(mentions, name):
            columns.append((name, read_cells(name, column)))
        else:
            # Its cells are never read, but a message may list its name.
            columns.append((name, np.zeros(len(column), dtype=np.bool_)))
    return Table(columns)


def column_keys(table: Any) -> list[Any]:
    if isinstance(table, Mapping):
        return list(table)
    if isinstance(table, np.ndarray) and table.dtype.names:
        return list(table.dtype.names)
    # An Arrow table's `columns` are its cells. A pandas column can pass for an attribute.
    if hasattr(type(table), "column_names"):
        return list(table.column_names)
    if hasattr(table, "columns"):
        return list(table.columns)
    kind = type(table).__name__
    raise TypeError(f"expected a path, a dict of arrays or a data frame, not a {kind}")


def may_mention(text: str, name: str) -> bool:
    return "\\" in text or name.casefold() in text.casefold()


def read_cells(name: str, column: Any) -> Cells:
    try:
        cells = np.asarray(column)
    except ValueError as error:
        raise InputError(f"the column `{name}` is not a sequence of cells") from error
    if cells.ndim != 1:
        raise InputError(f"the column `{name}` has {cells.ndim} dimensions, and needs to have one")
    if cells.dtype.kind in "cV":
        raise InputError(f"the column `{name}` holds {cells.dtype}, which batc cannot read")
    is_missing = missing_in(column, len(cells))
    if cells.dtype.kind == "b" and not is_missing.any():
        # NumPy takes any byte for a truth value, and Rust only 0 and 1.
        return np.not_equal(cells.view(np.uint8), 0)
    if cells.dtype.kind == "f" or (cells.dtype.kind in "iu" and fits_floats(cells)):
        numbers = np.require(cells, np.float64, "A")
        return np.where(is_missing, np.nan, numbers) if is_missing.any() else numbers
    # A list is quicker to walk, but would hold a time as a bare count.
    items = cells if cells.dtype.kind in "mM" else cells.tolist()
    texts = [cell if type(cell) is str else spell(cell) for cell in items]
    for row in np.flatnonzero(is_missing).tolist():
        texts[row] = ""
    return texts


def missing_in(column: Any, length: int) -> NDArray[np.bool_]:
    """The gaps that only a pandas column or a masked array knows of. Others are NaN or None."""
    if hasattr(column, "isna") and column.dtype != np.float64:
        return np.asarray(column.isna())
    if isinstance(column, np.ma.MaskedArray):
        return np.ma.getmaskarray(column)
    return np.zeros(length, dtype=np.bool_)


def fits_floats(integers: NDArray[Any]) -> bool:
    low, high = int(integers.min(initial=0)), int(integers.max(initial=0))
    return max(-low, high) <= EXACT_INTEGERS


def is_true(outcome: object) -> bool:
    return outcome is True or outcome is np.True_


def spell(cell: object) -> str:
    """A cell of a column that is not all numbers or all truth values, as a file would hold it."""
    # Compared with itself, NaN gives False and pandas' NA gives no truth value.
    if cell is None or not is_true(cell == cell):
        return ""
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    return cell.decode() if isinstance(cell, bytes) else str(cell)
