"""Showing what callers sent. It always stays text, whatever markup it holds."""

import json
from typing import Any

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

register = template.Library()


@register.filter
def content(value: Any) -> SafeString:
    """Lay out text with its line breaks, an object as names and values, and an array as a list."""
    if isinstance(value, dict) and value:
        pairs = ((name, content(part)) for name, part in value.items())
        rows = format_html_join("", '<dt dir="auto">{}</dt><dd>{}</dd>', pairs)
        return format_html('<dl class="fields">{}</dl>', rows)
    if isinstance(value, list) and value:
        rows = format_html_join("", "<li>{}</li>", ([content(part)] for part in value))
        return format_html('<ol class="entries">{}</ol>', rows)
    if isinstance(value, str):
        return format_html('<div class="user-text" dir="auto">{}</div>', value)
    return format_html("<code>{}</code>", json.dumps(value))


@register.filter
def is_web_address(url: str) -> bool:
    return url.lower().startswith(("https://", "http://"))


@register.filter
def likeliest(probabilities: dict[str, float] | None) -> list[tuple[str, float]]:
    return sorted((probabilities or {}).items(), key=lambda pair: -pair[1])[:3]
