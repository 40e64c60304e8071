"""The code editor, and the figures and scenes that a reader's code makes."""

import pytest
from book_cells import list_exercises
from browser.pages import LAPTOP, MOMENTUM, BookTab, LiveFigure, get_notebook_path
from playwright.sync_api import expect

from kizami import datasets
from kizami.live import Figure
from kizami_book.figures.momentum import plot_momentum_paths

MOMENTUM_FIGURE = Figure(plot_momentum_paths)

CUSTOM_FIGURE = """
from typing import Annotated
from kizami.knobs import Slider
from kizami.live import Axis, Line, Panel, Scene, show

def plot_count(to: Annotated[int, Slider(0, 9)] = 2):
    count, axis = 0, Axis("count", 0, 9)
    while to == 8:
        pass
    while to == 9 or count < to:  # 9 never finishes
        count += 1
        yield Scene([Panel(axis, axis, [Line([0, count], [0, 9 / (to - 1)])])], f"{count} of {to}")

show(plot_count)
"""


@pytest.fixture(scope="module")
def tab(browser, site):
    with browser.new_context(viewport=LAPTOP) as context:
        tab = BookTab(context.new_page(), site).open(MOMENTUM)
        yield tab
        assert not tab.errors


@pytest.fixture
def editor(tab):
    return tab.editors[0]


@pytest.fixture
def counter_figure(editor):
    assert editor.run_code(CUSTOM_FIGURE) == "idle", editor.verdict.text_content()
    return LiveFigure(editor.output.locator("kizami-figure")).wait_until_idle()


def assert_figures_work(tab):
    figure = tab.get_figure("momentum-paths")
    for mu in (0.4, 0.5):
        figure.get_input("mu").fill(str(mu))
        assert figure.wait_until_idle().readout == MOMENTUM_FIGURE.scene(mu=mu).readout


def test_syntax_error_reports_its_line(editor):
    assert editor.run_code("x = 1\n\nif x = 2:\n    pass", "Check") == "failed"
    assert editor.verdict.text_content().startswith("SyntaxError on line 3")
    assert "if x = 2:" in editor.verdict.text_content()


def test_code_that_changes_during_its_check_does_not_pass(editor):
    solution = list_exercises(get_notebook_path(MOMENTUM))[0].solution
    delay = "import time\nend = time.time() + 1\nwhile time.time() < end: pass\n"
    editor.start_run(delay + solution, "Check")
    editor.node.evaluate("node => { node.code = 'pass' }")
    assert editor.wait_for_result() == "idle"
    assert "changed during the check" in editor.verdict.text_content()


def test_printed_html_is_escaped(editor):
    markup = "<b>bold</b> & <img src=picture.png>"
    editor.run_code(f"print({markup!r})\nraise ValueError({markup!r})")
    assert editor.output.text_content() == markup + "\n"
    assert markup in editor.verdict.text_content()
    assert editor.node.locator("b, img[src]").count() == 0


def test_generator_paints_each_frame_and_new_input_cancels_it(counter_figure):
    before = len(counter_figure.painted_frames)
    counter_figure.get_input("to").fill("3")
    frames = counter_figure.wait_until_idle().painted_frames[before:]
    assert [frame["readout"] for frame in frames] == ["1 of 3", "2 of 3", "3 of 3"]
    counter_figure.get_input("to").fill("9")
    counter_figure.node.page.wait_for_function(
        "node => node.paintedFrames.at(-1).readout.match(/^\\d\\d+ of 9/)",
        arg=counter_figure.node.element_handle(),
    )
    counter_figure.get_input("to").fill("2")
    assert counter_figure.wait_until_idle().readout == "2 of 2"


def test_exception_affects_only_its_figure_which_recovers(tab, counter_figure):
    counter_figure.get_input("to").fill("1")
    expect(counter_figure.status).to_contain_text("This figure failed: ZeroDivisionError")
    assert_figures_work(tab)
    counter_figure.get_input("to").fill("3")
    assert counter_figure.wait_until_idle().readout == "3 of 3"


def test_stop_ends_infinite_loop_and_figures_recover(tab, editor):
    editor.start_run("while True:\n    pass")
    figure = tab.get_figure("momentum-paths")
    figure.get_input("mu").fill("0.1")
    expect(figure.status).to_contain_text("Waiting for Python")
    editor.get_button("Stop").click()
    assert editor.wait_for_result() == "idle"
    assert editor.verdict.text_content() == "Stopped."
    assert figure.wait_until_idle().readout == MOMENTUM_FIGURE.scene(mu=0.1).readout
    assert_figures_work(tab)
    editor.run_code("6 * 7")
    assert editor.output.text_content() == "42\n"


def test_stop_ends_infinite_loop_in_custom_figure(tab, editor, counter_figure):
    counter_figure.get_input("to").fill("8")
    editor.get_button("Stop").click()
    expect(counter_figure.status).to_contain_text("Run the code again")
    assert_figures_work(tab)


def test_typed_code_runs_by_keyboard_and_persists_across_reload(tab, editor):
    editor.get_button("Start again").click()
    starter = editor.code
    textbox = editor.node.get_by_role("textbox")
    textbox.press("ControlOrMeta+End")
    textbox.press_sequentially("12 + 30")
    textbox.press("ArrowLeft")  # outside the editor, this key changes the page
    textbox.press("Shift+Enter")
    expect(editor.output).to_have_text("42")
    tab.page.reload()
    assert editor.code == starter + "12 + 30"
    editor.get_button("Start again").click()
    assert editor.code == starter
    textbox.press("ControlOrMeta+z")
    assert editor.code == starter + "12 + 30"


def test_start_again_clears_the_verdict(editor):
    exercise = list_exercises(get_notebook_path(MOMENTUM))[0]
    assert editor.run_code(exercise.solution, "Check") == "passed"
    editor.get_button("Start again").click()
    assert (editor.verdict.text_content(), editor.wait_for_result()) == ("", "idle")


def test_missing_package_error_lists_the_available_packages(editor):
    assert editor.run_code("import scipy") == "failed"
    assert "has numpy, contourpy" in editor.verdict.text_content()


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "mnist"])
def test_real_dataset_matches_cpython(editor, name):
    editor.run_code(
        f"from kizami import datasets\nX, y = datasets.{name}()\nprint(X.shape, y.sum())"
    )
    X, y = getattr(datasets, name)()
    assert editor.output.text_content() == f"{X.shape} {y.sum()}\n", editor.verdict.text_content()
