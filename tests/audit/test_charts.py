import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from jevsite.charts import Area, Axis, Line, Points, Rule, chart, percent

AXES = {"x": Axis("Across", low=0, high=1), "y": Axis("Up", percent, 0, 1)}


def heights(html, shape):
    """Return the values at which a shape's corners are drawn, read off the grid lines."""

    def ys(css):
        paths = re.findall(rf'class="{css}">\s*<path d="([^"]+)"', html)
        return [float(y) for path in paths for y in re.findall(r"[ML] \S+ (\S+)", path)]

    bottom, top = max(ys("grid")), min(ys("grid"))
    return sorted({round((bottom - y) / (bottom - top), 3) for y in ys(shape)})


def test_areas_stack_and_bands_span_their_interval():
    layers = [
        Area("a", [0, 1], [0.2, 0.2], tone="student"),
        Line("c", [0, 1], [0.8, 0.8], lower=[0.7, 0.7], upper=[0.9, 0.9]),
        Area("b", [0, 1], [0.3, 0.3], tone="teacher"),
    ]

    html = chart("Title", layers, **AXES)

    assert heights(html, "area teacher") == pytest.approx([0.2, 0.5])
    assert heights(html, "band info") == pytest.approx([0.7, 0.9])


def test_the_numbers_are_there_as_text():
    points = Points("Seen", [0.5], [0.6], lower=[0.4], upper=[0.8], cases=[1200])

    html = chart("Title", [points], **AXES)

    assert "<td>Seen</td><td>0.5</td><td>60%</td><td>40% to 80%, n = 1,200</td>" in html


def test_names_stay_text_and_nothing_is_styled_inline():
    text = r'"><script>$\bad$'

    html = chart(
        text, [Line(text, [0, 1], [0, None]), Rule(text, x=0.5, label=text, note=text)], **AXES
    )

    assert "<script" not in html
    assert "style" not in html
    assert r"&lt;script&gt;$\bad$</text>" in html


def test_threads_draw_side_by_side():
    def draw(height):
        return heights(chart("Title", [Line("a", [0, 1], [height] * 2)], **AXES), "line info")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(draw, [0.1, 0.2, 0.3, 0.4])) == [[0.1], [0.2], [0.3], [0.4]]
