"""Charts as inline SVG. Matplotlib does the geometry, and site.css the colours and type.

A `tone` is one of the stylesheet's: student, teacher, reviewer, info, ok, warning, error, neutral.
"""

import io
import threading
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any
from xml.etree import ElementTree

import numpy as np
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe

WIDTH, HEIGHT = 520, 250
TABLE_ROWS = 30
# For ticks a year, month, day, hour, minute or second apart; and for those on the next larger unit.
DATE_FORMATS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
ROUND_DATE_FORMATS = ["%Y", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]

# Numbers, or aware datetimes along x. A y of None leaves a gap.
Values = Sequence[Any] | np.ndarray

# Matplotlib's settings are global.
_drawing = threading.Lock()


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def percent(value: float) -> str:
    return f"{100 * value:.4g}%"


@dataclass(frozen=True)
class Axis:
    """An end left as None fits the data."""

    name: str
    format: Callable[[float], str] = number
    low: Any = None
    high: Any = None

    def write(self, value: Any) -> str:
        if isinstance(value, datetime):
            return f"{timezone.localtime(value):%d %b %Y, %H:%M}"
        return "–" if value is None or np.isnan(value) else self.format(value)


@dataclass(frozen=True)
class Series:
    """Values, each with an interval if `lower` and `upper` are given."""

    name: str
    x: Values
    y: Values
    _: KW_ONLY
    lower: Values | None = None
    upper: Values | None = None
    cases: Sequence[int] | None = None  # behind each interval
    tone: str = "info"

    def draw(self, axes: Any, earlier: Sequence["Layer"]) -> dict[str, list[Any]]:
        """Return the artists by the class that styles them."""
        raise NotImplementedError

    def rows(self, x: Axis, y: Axis) -> list[tuple[str, str, str]]:
        """Return x, y and the interval in words, for evenly spread points of a long series."""
        size = len(self.x)
        return [
            (x.write(self.x[i]), y.write(self.y[i]), self._interval(y, i))
            for i in np.linspace(0, size - 1, min(size, TABLE_ROWS)).round().astype(int)
        ]

    def _interval(self, y: Axis, i: int) -> str:
        if self.lower is None or self.upper is None or self.lower[i] is None:
            return ""
        cases = f", n = {self.cases[i]:,}" if self.cases else ""
        return f"{y.write(self.lower[i])} to {y.write(self.upper[i])}{cases}"


@dataclass(frozen=True)
class Line(Series):
    """Its interval is a band."""

    _: KW_ONLY
    dashed: bool = False

    def draw(self, axes: Any, earlier: Sequence["Layer"]) -> dict[str, list[Any]]:
        drawn = {"line dashed" if self.dashed else "line": axes.plot(self.x, _floats(self.y))}
        if self.lower is not None:
            drawn["band"] = [axes.fill_between(self.x, _floats(self.lower), _floats(self.upper))]
        return drawn


class Points(Series):
    """Their intervals are whiskers."""

    def draw(self, axes: Any, earlier: Sequence["Layer"]) -> dict[str, list[Any]]:
        on_top = {"markersize": 8, "clip_on": False, "zorder": 3}
        drawn = {"point": axes.plot(self.x, _floats(self.y), "o", **on_top)}
        if self.lower is not None:
            drawn["whisker"] = [axes.vlines(self.x, _floats(self.lower), _floats(self.upper))]
        return drawn


class Area(Series):
    """Stacked on the areas before it, which must share its x."""

    def draw(self, axes: Any, earlier: Sequence["Layer"]) -> dict[str, list[Any]]:
        floor = sum(_floats(each.y) for each in earlier if isinstance(each, Area))
        return {"area": [axes.fill_between(self.x, floor, floor + _floats(self.y))]}


@dataclass(frozen=True)
class Rule:
    """A line right across, at `x` or at `y`. Its `note` is a tooltip; `label` is written by it."""

    name: str
    _: KW_ONLY
    x: Any = None
    y: float | None = None
    note: str = ""
    label: str = ""
    tone: str = "neutral"

    def draw(self, axes: Any, earlier: Sequence["Layer"]) -> dict[str, list[Any]]:
        if self.x is None:
            return {"rule": [axes.axhline(self.y)]}
        above = {"transform": axes.get_xaxis_transform(), "ha": "center", "parse_math": False}
        labels = [axes.text(self.x, 1.02, self.label, **above)] if self.label else []
        return {"rule": [axes.axvline(self.x)], "label": labels}

    def rows(self, x: Axis, y: Axis) -> list[tuple[str, str, str]]:
        return [(x.write(self.x), y.write(self.y), self.note)]


Layer = Series | Rule


def chart(title: str, layers: Sequence[Layer], *, x: Axis, y: Axis) -> SafeString:
    """Return a figure with its legend and its numbers. `title` is what a screen reader hears."""
    context = {
        "title": title,
        "svg": mark_safe(_restyled(*_draw(layers, x, y))),
        "x": x,
        "y": y,
        "legend": {layer.name: layer for layer in layers if layer.name}.values(),
        "rows": [(layer.name, *row) for layer in layers if layer.name for row in layer.rows(x, y)],
    }
    return mark_safe(render_to_string("includes/chart.html", context))


def _draw(layers: Sequence[Layer], x: Axis, y: Axis) -> tuple[str, dict[str, tuple[str, str]]]:
    """Return the SVG, and the classes and tooltip for each id in it."""
    # Imported here, as it would add half a second to the start of every process.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    looks, svg = {"grid": ("grid", "")}, io.StringIO()
    settings: Any = {
        "svg.fonttype": "none",
        "font.size": 12,
        "axes.xmargin": 0,
        "date.converter": "concise",
        "timezone": timezone.get_current_timezone_name(),
    }
    with _drawing, rc_context(settings):
        figure = Figure(figsize=(WIDTH / 72, HEIGHT / 72), frameon=False)
        axes = figure.add_axes((0.11, 0.12, 0.84, 0.8), frameon=False)
        for position, layer in enumerate(layers):
            tooltip = getattr(layer, "note", "") or layer.name
            for shape, artists in layer.draw(axes, layers[:position]).items():
                for artist in artists:
                    artist.set_gid(f"layer-{len(looks)}")
                    looks[artist.get_gid()] = (f"{shape} {layer.tone}", tooltip)
        _set_axes(axes, x, y)
        figure.savefig(svg, format="svg")
    return svg.getvalue(), looks


def _set_axes(axes: Any, x: Axis, y: Axis) -> None:
    from matplotlib import dates

    axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high))
    axes.tick_params(length=0, pad=7)
    axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(lambda value, _: y.format(round(value, 10)))
    axes.grid(axis="y", gid="grid")
    axes.set_axisbelow(True)
    if isinstance(axes.xaxis.get_major_locator(), dates.DateLocator):
        locator = dates.AutoDateLocator(minticks=2, maxticks=6)
        formatter = dates.ConciseDateFormatter(
            locator, formats=DATE_FORMATS, zero_formats=ROUND_DATE_FORMATS, show_offset=False
        )
        axes.xaxis.set(major_locator=locator, major_formatter=formatter)
    else:
        axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        axes.xaxis.set_major_formatter(lambda value, _: x.format(round(value, 10)))


def _restyled(svg: str, looks: dict[str, tuple[str, str]]) -> str:
    """Swap Matplotlib's inline styles, which the content security policy forbids, for classes."""
    root = ElementTree.fromstring(svg)
    root.attrib = {"viewBox": root.attrib["viewBox"]}
    root[:] = [
        part for part in root if part.find("{*}style") is None and "metadata" not in part.tag
    ]
    for element in list(root.iter()):
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
        if anchor := element.attrib.pop("style", "").partition("text-anchor: ")[2]:
            element.set("text-anchor", anchor.partition(";")[0])
        if element.tag == "g" and (look := looks.get(element.attrib.pop("id", ""))):
            element.set("class", look[0])
            if look[1]:
                ElementTree.SubElement(element, "title").text = look[1]
    return ElementTree.tostring(root, encoding="unicode")


def _floats(values: Values | None) -> np.ndarray:
    return np.array(values, dtype=float)
