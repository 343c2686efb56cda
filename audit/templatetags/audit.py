"""Writing rates and amounts."""

import re
from datetime import timedelta

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince

from audit import rates
from jevsite import charts
from routing.stats.agreement import Agreement
from routing.stats.weighted import Estimate
from routing.templatetags import figures

register = template.Library()
register.filter("percent", figures.share)
register.filter("amount", figures.amount)
register.filter("exact_percent", charts.percent)

NOT_MEASURED = "Not measured yet"


@register.simple_tag
def stat(name: str, rate: Estimate | Agreement, missing: str = "") -> str:
    """One entry of a `dl.stats`. `missing` says what a rate with no cases needs."""
    value = _value(rate)
    figure = (
        ("muted", NOT_MEASURED, missing)
        if value is None
        else ("", figures.share(value), _interval(rate))
    )
    return format_html(
        '<div><dt>{}</dt><dd class="{}">{}</dd><dd class="interval">{}</dd></div>', name, *figure
    )


@register.filter
def rate(rate: Estimate | Agreement) -> str:
    """A rate above its interval, for a table."""
    if (value := _value(rate)) is None:
        return format_html('<span class="muted">{}</span>', NOT_MEASURED)
    return format_html('{} <span class="interval">{}</span>', figures.share(value), _interval(rate))


@register.filter
def times(share: float, count: int) -> float:
    return share * count


@register.filter
def duration(span: timedelta) -> str:
    return timesince(timezone.now() - span) if span >= timedelta(minutes=1) else "Under a minute"


@register.filter
def pairs(mapping: dict[str, object]) -> list[tuple[str, object]]:
    """A template's `.items` would find a label that is itself called "items"."""
    return [*mapping.items()]


@register.inclusion_tag("audit/share_bar.html")
def share_bar(tiers: dict[str, Estimate]) -> dict[str, object]:
    parts, start = [], 0.0
    for tier, share in tiers.items():
        if share.value:
            parts.append(
                {
                    "tier": tier,
                    "start": f"{start:.2%}",
                    "width": f"{share.value:.2%}",
                    "share": share.value,
                }
            )
            start += share.value
    return {"parts": parts}


def _value(rate: Estimate | Agreement) -> float | None:
    return rate.estimate if isinstance(rate, Agreement) else rate.value


def _interval(rate: Estimate | Agreement) -> str:
    return re.sub(r"(?<==) | (?==)|(?<=worth) ", "\N{NO-BREAK SPACE}", rates.interval(rate))
