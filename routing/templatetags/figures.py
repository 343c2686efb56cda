"""Writing shares and amounts."""

import numpy as np
from django import template

register = template.Library()


@register.filter
def share(value: float) -> str:
    """Only all is 100% and only none is 0%."""
    percentage = round(100 * value, 1 if 0.01 <= value <= 0.99 else 2)
    if percentage in (0, 100) and 1e-9 < value < 1 - 1e-9:
        return ">99.99%" if percentage else "<0.01%"
    return f"{abs(percentage):g}%"


@register.filter
def amount(value: float) -> str:
    """Prices have no currency, and may be fractions of a cent: write three significant digits."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")
