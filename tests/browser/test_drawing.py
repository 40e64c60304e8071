"""Marks and controls of a reader's own figure, with coordinates that the chapters do not use."""

import io

import numpy as np
import pytest
from browser.pages import LAPTOP, MOMENTUM, BookTab, LiveFigure
from PIL import Image

FIGURE = """
from typing import Annotated
from kizami.knobs import Choice, Drag
from kizami.live import Axis, Band, Line, Panel, Rects, Scene, show

def plot_marks(
    case: Annotated[int, Choice((0, 1, 2, 3, 4))] = 0,
    point: Annotated[tuple[float, float], Drag()] = (2001, 1),
):
    marks = [
        [],
        [Rects(2006, 2008, 0, 5)],
        [Band([2006, 2008], [-1, -1], [5, 5])],
        [Line([2007, 2007], [1, 1e30], width=9)],
        [Line([-1e6, 1e6], [3, 3], width=9)],
    ][case]
    x, y = Axis("year", 2000, 2010), Axis("y", 0.9, 10, log=True, grow=False)
    return Scene([Panel(x, y, marks, drag="point")], f"{case} {point[0]:.0f}")

show(plot_marks)
"""


@pytest.fixture(scope="module")
def figure(browser, site):
    with browser.new_context(viewport=LAPTOP) as context:
        tab = BookTab(context.new_page(), site).open(MOMENTUM)
        editor = tab.editors[0]
        assert editor.run_code(FIGURE) == "idle", editor.verdict.text_content()
        yield LiveFigure(editor.output.locator("kizami-figure")).wait_until_idle()
        assert not tab.errors


def capture_case(figure, case):
    figure.get_input("case").select_option(str(case))
    assert figure.wait_until_idle().readout.startswith(str(case))
    image = Image.open(io.BytesIO(figure.node.locator("canvas").first.screenshot()))
    return np.asarray(image.convert("L"), float)


def get_painted_range(figure, case):
    """Return the first and last pixel column that differ from the empty panel."""
    difference = abs(capture_case(figure, case) - capture_case(figure, 0))
    return np.flatnonzero(difference.max(axis=0) > 10)[[0, -1]]


@pytest.mark.parametrize(
    ("case", "expected"), [(1, (0.6, 0.8)), (2, (0.6, 0.8)), (3, (0.7, 0.7))], ids=str
)
def test_distant_y_does_not_change_x(figure, case, expected):
    left, right = get_painted_range(figure, 4)  # The reference line spans the panel.
    fractions = (get_painted_range(figure, case) - left) / (right - left)
    np.testing.assert_allclose(fractions, expected, atol=0.025)


def test_dragging_resolves_an_axis_far_from_zero(figure):
    canvas = figure.node.locator("canvas").first
    box = canvas.bounding_box()
    canvas.click(position={"x": 0.55 * box["width"], "y": 0.4 * box["height"]})
    assert 2003 <= int(figure.wait_until_idle().readout.split()[1]) <= 2007
