"""The report's picture, and its page in a real browser. The GPUs are simulated."""

import json
import shlex
import subprocess

import pytest
from browser import Browser
from harness import PATIENCE_S, Box, until
from PIL import Image

HOSTILE = "<!--<script><img src=x onerror=alert(1)>\"'&amp;"
GPUS = {
    "FAKE_NVML_GPUS": "NVIDIA H100 80GB HBM3;NVIDIA H100 80GB HBM3",
    "FAKE_NVML_SCRIPT": "busy=85 watts=500 mib=61440;busy=35 watts=250 mib=10240",
}
TITLES = ["GPU utilisation", "GPU memory", "GPU power", "Busy CPUs", "Memory", "Disk I/O"]
BLUE, ORANGE, DARK_BLUE = (0x00, 0x72, 0xB2), (0xE6, 0x9F, 0x00), (0x3D, 0x95, 0xE0)
GRID, BASELINE = (0xE3, 0xE6, 0xEA), (0x57, 0x60, 0x6A)
FIGURES = "document.querySelector('.plots').plots.figures"


@pytest.fixture(scope="module")
def recorded(tree):
    """A box with a recording, "one", of a command whose name is markup."""
    with Box(tree, None) as box:
        box.write(f"bin/{HOSTILE}", "#!/bin/sh\nread -r line\n")
        command = f"stoker record --output one --interval 0.15 -- {shlex.quote(HOSTILE)}"
        recorder = box.start(command, env=GPUS, stdin=subprocess.PIPE)

        def has_enough():
            done = box.sh("sleep 0.2; stoker report --json one", check=False)
            gpus = json.loads(done.stdout)["jobs"][0]["gpus"] if done.returncode == 0 else []
            return len(gpus) == 2 and all(gpu["samples"] >= 25 for gpu in gpus)

        until(has_enough, "samples of both GPUs")
        recorder.communicate("\n", timeout=PATIENCE_S)
        box.sh("stoker report --png one.png --html one.html one")
        yield box


@pytest.fixture(scope="module")
def chromium():
    with Browser() as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.complaints() == []
    assert len(chromium.requests()) == 1, "the page asked for more than itself"


def frames_in(picture, left, right):
    """The top and bottom row of each plot between these columns, found by its grid lines."""
    frames, top = [], None
    for y in range(picture.height):
        row = list(picture.crop((left, y, right, y + 1)).getdata())
        if top is None and row.count(GRID) > len(row) / 4:  # a dashed ceiling may cover the rest
            top = y
        elif top is not None and row.count(BASELINE) == len(row):
            frames.append((top, y))
            top = None
    return frames


def test_picture_has_each_gpus_line_at_its_value(recorded):
    picture = Image.open(recorded.folder / "one.png")
    assert picture.width >= 1600 and picture.getpixel((0, 0)) == (255, 255, 255)
    left, right = picture.width // 5, picture.width * 9 // 20  # in the GPUs' column, clear of the facts' bars
    frames = frames_in(picture, left, right)
    assert len(frames) == 3
    # Per cent, GiB and watts.
    for (top, bottom), full, values in zip(frames, (100, 80, 800), ((85, 35), (60, 10), (500, 250)), strict=True):
        for colour, value in zip((BLUE, ORANGE), values, strict=True):
            rows = [y for y in range(top, bottom) for x in range(left, right) if picture.getpixel((x, y)) == colour]
            assert rows, f"no line of {value}"
            assert full * (bottom - sum(rows) / len(rows)) / (bottom - top) == pytest.approx(value, abs=full / 100)


def test_profile_plot_names_its_picture_after_the_job(box):
    job = box.finish(box.submit("--wrap true"))["id"]
    box.sh(f"ln -s $(command -v stoker) bin/profile_plot; profile_plot {job}")
    assert BASELINE in Image.open(box.folder / f"{job}_profile.png").getdata()


def height_of_line(browser, colour):
    """Where the first plot's canvas has that colour, in per cent of its frame."""
    return browser.value(f"""{{
        const {{ctx, bbox}} = {FIGURES}[0].chart;
        const copy = new OffscreenCanvas(ctx.canvas.width, ctx.canvas.height).getContext("2d");
        copy.drawImage(ctx.canvas, 0, 0);  // a second reading of one canvas logs a warning
        const {{data, width, height}} = copy.getImageData(bbox.left, bbox.top, bbox.width, bbox.height);
        const rows = [];
        for (let i = 0; i < data.length; i += 4) {{
            const isSame = {list(colour)}.every((part, channel) => Math.abs(data[i + channel] - part) < 4);
            if (isSame && data[i + 3] > 128) rows.push(Math.floor(i / 4 / width) + 0.5);
        }}
        rows.length ? 100 - 100 * rows.reduce((a, b) => a + b) / rows.length / height : null
    }}""")


def texts(browser, selector):
    return browser.value(f"[...document.querySelectorAll({selector!r})].map((one) => one.textContent)")


def view(browser):
    """The part of the job's time that is shown, which must be the same in all plots."""
    views = browser.value(f"""{FIGURES}.map(({{chart, owner}}) =>
        [chart.scales.x.min / owner.seconds, chart.scales.x.max / owner.seconds])""")
    assert views == [views[0]] * len(TITLES)
    return pytest.approx(views[0], abs=0.01)


def test_page_draws_the_data_and_shows_a_hostile_name_as_text(recorded, browser):
    browser.open(recorded.folder / "one.html")
    assert HOSTILE in texts(browser, "h1")[0] and HOSTILE in browser.value("document.title")
    assert texts(browser, "img") == []
    assert texts(browser, "figcaption b") == TITLES
    assert [height_of_line(browser, colour) for colour in (BLUE, ORANGE)] == pytest.approx([85, 35], abs=1)

    sampled = browser.value(f"{FIGURES}[0].plot.series[0].stretches.flat()[12][0] / {FIGURES}[0].owner.seconds")
    browser.mouse("Moved", browser.place(".u-over", sampled))
    until(lambda: texts(browser, ".value")[:4] == ["85", "35", "60", "10"], "the legends' values")
    browser.click(".legend button")
    assert height_of_line(browser, BLUE) is None
    assert height_of_line(browser, ORANGE) == pytest.approx(35, abs=1)


def test_page_zooms_all_plots_together(recorded, browser):
    browser.open(recorded.folder / "one.html")
    for reset in (lambda: browser.click(".u-over", times=2), lambda: browser.click("[title='Reset the zoom']")):
        browser.drag(browser.place(".u-over", 0.25), browser.place(".u-over", 0.5))
        assert view(browser) == [0.25, 0.5]
        reset()
        assert view(browser) == [0, 1]


def test_page_works_by_keyboard(recorded, browser):
    browser.mouse("Moved", {"x": 0, "y": 0})
    browser.open(recorded.folder / "one.html")
    browser.value("document.querySelector('.frame').focus()")
    browser.press("+")
    assert view(browser) == [0.25, 0.75]
    browser.press("ArrowRight")
    assert all(texts(browser, ".time")) and all(texts(browser, ".value"))
    browser.press("Escape")
    assert view(browser) == [0, 1]


def test_page_suits_a_dark_phone(recorded, browser):
    browser.open(recorded.folder / "one.html", width=360, height=700, scheme="dark")
    assert browser.value("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    assert height_of_line(browser, DARK_BLUE) == pytest.approx(85, abs=1)
    browser.swipe(browser.place(".u-over", 0.2), browser.place(".u-over", 0.7))
    until(lambda: view(browser) == [0.2, 0.7], "the swipe to zoom")


def test_page_of_many_draws_a_job_when_it_is_opened(recorded, browser):
    recorded.sh("for copy in 2 3 4; do cp -r one copy$copy; done; stoker report --html all.html one copy?")
    browser.open(recorded.folder / "all.html")
    assert texts(browser, "main > .table td:nth-child(3)") == [HOSTILE] * 4
    assert texts(browser, "canvas") == []
    browser.click("a[href='#job-1']")
    until(lambda: texts(browser, "figcaption b") == TITLES, "the plots")
    assert len(texts(browser, "#job-1 canvas")) == len(TITLES)
