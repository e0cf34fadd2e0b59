"""How many digits a number is written with."""

import math

UNDEFINED = "\N{EN DASH}"
_MOST_EXTRA_DIGITS = 9

Pair = tuple[float | None, float | None]


def figure(
    value: float | None, *, signed: bool = False, limit: float | None = None, apart: Pair = (None, None)
) -> str:
    """Format a number briefly, but never as a zero or a `limit` that it is not.

    `apart` is two numbers that stand beside it, or include it. It gets the digits that tell those apart.
    """
    if value is None or math.isnan(value):
        return UNDEFINED
    return _written(value, signed, max(_extra_digits(*pair, signed) for pair in (apart, (value, limit))))


def span(low: float | None, high: float | None, *, signed: bool = False, limit: float | None = None) -> str:
    if low is None or high is None:
        return UNDEFINED
    return " to ".join(figure(end, signed=signed, limit=limit, apart=(low, high)) for end in (low, high))


def change(baseline: float | None, candidate: float | None) -> str:
    sides = baseline, candidate
    return " \N{RIGHTWARDS ARROW} ".join(figure(side, apart=sides) for side in sides)


def _extra_digits(one: float | None, other: float | None, signed: bool) -> int:
    if one is None or other is None or math.isclose(one, other, rel_tol=1e-11):
        return 0
    for extra in range(_MOST_EXTRA_DIGITS + 1):
        # As numbers, since 10.000 and 10.00 are different texts.
        first, second = (float(_written(own, signed, extra).replace(",", "")) for own in (one, other))
        if first != second:
            return extra
    return 0


def _written(value: float, signed: bool, extra: int) -> str:
    size, sign = abs(value), "+" if signed and value else ""
    if 0 < size < 0.001:
        return f"{value:{sign}.{2 + extra}g}"
    # Three decimals suit a small change in a score, but leave a small rate with one digit.
    if 0 < size < 0.01 and not signed:
        return f"{value:.{3 + extra}g}"
    return f"{value:{sign},.{extra + (3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0)}f}"
