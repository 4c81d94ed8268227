"""Columns of results."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np

from orrery import _units
from orrery._arrays import Array
from orrery.errors import InvalidArgument

_SHOWN_ROWS = 10


class Table:
    """Named columns of one length.

    `table["time"]` is a column, `table[3]` a row as a dict, and `table[mask]` some of the rows.
    """

    def __init__(
        self,
        columns: Mapping[str, Array],
        units: str | None = None,
        dimensions: Mapping[str, _units.Dimension | str] | None = None,
    ) -> None:
        self.columns = dict(columns)
        self.units = units
        self._dimensions = dict(dimensions or {})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    @overload
    def __getitem__(self, key: str) -> Array: ...
    @overload
    def __getitem__(self, key: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, key: slice | Array | list[int]) -> "Table": ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self.columns:
                raise KeyError(f"no column {key}; there are {', '.join(self.columns)}")
            return self.columns[key]
        if isinstance(key, int | np.integer):
            return {name: column.item(int(key)) for name, column in self.columns.items()}
        columns = {name: column[key] for name, column in self.columns.items()}
        return Table(columns, self.units, self._dimensions)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[row] for row in range(len(self)))

    def quantity(self, name: str) -> Any:
        """A column as an astropy quantity, with NaN for None."""
        values = self[name]
        if values.dtype.kind not in "biuf":
            try:
                values = values.astype(np.float64)
            except (TypeError, ValueError):
                raise InvalidArgument(f"name: the column {name} holds no numbers") from None
        return values << _units.astropy_unit(self.units, self._dimensions.get(name, ""))

    def to_pandas(self) -> Any:
        return _units.extra("pandas").DataFrame(self.columns)

    def to_astropy(self) -> Any:
        """A QTable, with quantities if the units are physical ones."""
        physical = self.units is not None and _units.named(self.units).sizes is not None
        return _units.extra("astropy.table").QTable(
            {
                name: self.quantity(name) if physical and name in self._dimensions else column
                for name, column in self.columns.items()
            }
        )

    def _cells(self) -> list[list[str]]:
        count, half = len(self), _SHOWN_ROWS // 2
        shown = range(count) if count <= _SHOWN_ROWS else [*range(half), *range(-half, 0)]
        rows = [[_cell(value) for value in self[row].values()] for row in shown]
        if count > _SHOWN_ROWS:
            rows.insert(half, ["..."] * len(self.columns))
        return [list(self.columns), *rows]

    def __repr__(self) -> str:
        rows = self._cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in rows]
        return "\n".join([*lines, f"({len(self)} rows)"])

    def _repr_html_(self) -> str:
        def line(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in cells) + "</tr>"

        header, *rows = self._cells()
        body = "".join(line("td", row) for row in rows)
        return f"<table>{line('th', header)}{body}</table><p>{len(self)} rows</p>"


def printable(text: str) -> str:
    """`text` with nothing that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _cell(value: object) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else printable(str(value))
    return text if len(text) <= 40 else text[:37] + "..."


def column(values: Sequence[Any]) -> Array:
    """An array of numbers or of strings if the values allow, else one of objects."""
    if not values:
        return np.array([])
    for kinds in (int | float | np.number, str):
        if all(isinstance(value, kinds) for value in values):
            array = np.array(values)
            # Integers that no one type holds would be rounded.
            if array.dtype.kind != "f" or not all(isinstance(v, int | np.integer) for v in values):
                return array
    return np.fromiter(values, object, len(values))


def columns_of(rows: Sequence[Mapping[str, Any]], names: Iterable[str] = ()) -> dict[str, Array]:
    """The columns `names`, and any other that a row has. A missing cell is NaN."""
    every = dict.fromkeys([*names, *(name for row in rows for name in row)])
    return {name: column([row.get(name, np.nan) for row in rows]) for name in every}
