"""Writing shares, rates, amounts and waits, for pages and the command line."""

import math
import re
from collections.abc import Iterable
from datetime import timedelta
from itertools import accumulate

import numpy as np
from django import template
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.timesince import timesince

from jevsite import charts
from routing.stats.agreement import Agreement
from routing.stats.weighted import Estimate

register = template.Library()
register.filter("exact_percent", charts.percent)

NOT_MEASURED = "Not measured yet"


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


@register.filter
def duration(span: timedelta) -> str:
    return timesince(timezone.now() - span) if span >= timedelta(minutes=1) else "Under a minute"


@register.filter
def pairs(mapping: dict[str, object]) -> list[tuple[str, object]]:
    """A template's `.items` would find a label that is itself called "items"."""
    return [*mapping.items()]


def ends(rate: Estimate | Agreement) -> tuple[str, str]:
    """Ends are rounded outwards, so that a bound just short of a target never seems to reach it."""
    lower = math.floor(round(1000 * rate.lower, 6)) / 10
    upper = math.ceil(round(1000 * rate.upper, 6)) / 10
    return f"{lower:g}%", f"{upper:g}%"


def interval(rate: Estimate | Agreement) -> str:
    """Cases of unequal weight say less than their number suggests, so then it gives their worth."""
    text = f"{' to '.join(ends(rate))}, n = {rate.n:,}"
    if isinstance(rate, Estimate) and rate.effective_n < 0.8 * rate.n:
        return f"{text} (worth {rate.effective_n:,.0f})"
    return text


@register.simple_tag
def stat(name: str, rate: Estimate | Agreement, missing: str = "") -> str:
    """One entry of a `dl.stats`. `missing` says what a rate with no cases needs."""
    value = _value(rate)
    figure = (
        ("muted", NOT_MEASURED, missing)
        if value is None
        else ("", share(value), _unbroken_interval(rate))
    )
    return format_html(
        '<div><dt>{}</dt><dd class="{}">{}</dd><dd class="interval">{}</dd></div>', name, *figure
    )


@register.filter
def rate(rate: Estimate | Agreement) -> str:
    """A rate above its interval, for a table."""
    if (value := _value(rate)) is None:
        return format_html('<span class="muted">{}</span>', NOT_MEASURED)
    return format_html(
        '{} <span class="interval">{}</span>', share(value), _unbroken_interval(rate)
    )


@register.simple_tag
def share_bar(parts: Iterable[tuple[str, Estimate]]) -> str:
    """Draw shares end to end, each in the tone that comes with it."""
    widths = [(tone, part.value) for tone, part in parts if part.value]
    stops = accumulate(width for _, width in widths)
    rects = (
        (tone, f"{stop - width:.2%}", f"{width:.2%}")
        for (tone, width), stop in zip(widths, stops, strict=True)
    )
    bar = format_html_join("", '<rect class="{}" x="{}" width="{}"/>', rects)
    return format_html('<svg class="share-bar" aria-hidden="true">{}</svg>', bar)


def _value(rate: Estimate | Agreement) -> float | None:
    return rate.estimate if isinstance(rate, Agreement) else rate.value


def _unbroken_interval(rate: Estimate | Agreement) -> str:
    return re.sub(r"(?<==) | (?==)|(?<=worth) ", "\N{NO-BREAK SPACE}", interval(rate))
