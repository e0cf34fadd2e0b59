"""Per-patient sums in as few columns as will give the same totals, since each costs the bootstrap time.

Equal denominators are kept once. Columns of small whole numbers share a float as the digits of one large
number, each with room for its highest possible total, so they add up exactly and never carry.
With 50,000 patients, 15 binary metrics of 20 and 10 subgroups, sharing floats saves about 30% of the time.
"""

from dataclasses import dataclass

import numpy as np

from cohortgate.stats.sums import Floats, Indices, Sums, ratio

EXACT_UP_TO = 2**53


@dataclass(frozen=True, eq=False)
class Packed:
    table: Floats
    homes: Indices
    """For each numerator and then each denominator, the column of `table` that holds it."""
    units: Floats
    """What 1 is worth there."""
    radices: Floats
    """What the column's total stays under. Infinite where it has a float to itself."""

    @classmethod
    def of(cls, sums: Sums, draws: int, capacity: int = EXACT_UP_TO) -> "Packed":
        """Pack the sums, with room for totals of `draws` rows. No shared float passes `capacity`."""
        first: dict[bytes, int] = {}
        twins = [first.setdefault(column.tobytes(), index) for index, column in enumerate(sums.denominator.T)]
        distinct, places = np.unique(np.array(twins, np.intp), return_inverse=True)
        columns = [*sums.numerator.T, *(sums.denominator[:, index] for index in distinct)]

        layout: list[tuple[int, float, float]] = []
        width, shared, unit = 0, 0, np.inf
        for column in columns:
            radix = _radix(column, draws) if capacity else np.inf
            if radix >= capacity:
                layout.append((width, 1, np.inf))
                width += 1
                continue
            if unit * radix >= capacity:
                width, shared, unit = width + 1, width, 1
            layout.append((shared, unit, radix))
            unit *= radix

        table = np.zeros((len(sums.numerator), width), order="F")
        for column, (home, worth, _) in zip(columns, layout, strict=True):
            table[:, home] += worth * column
        homes, units, radices = np.reshape(layout, (-1, 3))[[*range(len(twins)), *len(twins) + places]].T
        return cls(table, homes.astype(np.intp), units, radices)

    def ratios(self, totals: Floats) -> Floats:
        """Return each metric's value in each row of totals of `table`."""
        own, digits = totals[:, self.homes], np.isfinite(self.radices)
        own[:, digits] = own[:, digits] // self.units[digits] % self.radices[digits]
        return ratio(*np.hsplit(own, 2))


def _radix(column: Floats, draws: int) -> float:
    is_counts = column.min(initial=0) >= 0 and (column == np.floor(column)).all()
    return float(column.max(initial=0)) * draws + 1 if is_counts else np.inf
