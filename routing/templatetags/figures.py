"""Writing shares and amounts."""

import numpy as np
from django import template

from jevsite import charts

register = template.Library()
register.filter("exact_percent", charts.percent)


@register.filter
def share(value: float) -> str:
    """Only all is 100% and only none is 0%."""
    if 1e-9 < value < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < value < 1 - 1e-9 else f"{abs(round(100 * value, 1)):g}%"


@register.filter
def amount(value: float | None) -> str:
    """Prices have no currency, and may be fractions of a cent: write three significant digits."""
    if value is None:
        return "–"
    if abs(value) >= 100:
        return f"{value:,.0f}".replace("-", "−")
    digits = np.format_float_positional(value, precision=3, fractional=False, trim="-")
    return digits.replace("-", "−")
