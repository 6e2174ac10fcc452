"""Each kind of report in a real browser, on the screen and in print."""

import json
import os
import re
import shutil
import subprocess
from typing import NamedTuple

import pytest

from napari_cervix.cli import main
from napari_cervix.evaluation.comparison import write_comparison
from napari_cervix.training.options import TrainOptions
from tests.support.slide_factories import copy_file

pytestmark = pytest.mark.browser

PROBE_SCRIPT = """<script>addEventListener("load", () => document.title = "PROBE" + JSON.stringify({
  broken_image_count: [...document.images].filter(image => !image.naturalWidth).length,
  figure_count: document.querySelectorAll("img, svg, table").length,
  overflow_px: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  request_count: performance.getEntriesByType("resource").length}))</script>"""
CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--window-size=760,1000",
    "--dump-dom",
]
LONG_STEM = "a" * 90


class RenderedPage(NamedTuple):
    measurements: dict
    printed_text: str


@pytest.fixture(scope="module")
def page_paths(annotated_slide_path, textured_slide_template, patch_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("reports")
    slide_paths = [
        copy_file(annotated_slide_path, directory, f"{LONG_STEM}.ndpi"),
        copy_file(textured_slide_template, directory),
    ]
    main(["screen", *map(str, slide_paths), "--out", str(directory), "--region", "0,0,3072,3072"])
    main(["evaluate", "bundled", str(annotated_slide_path), "--out", str(directory / "screener")])
    model_names = ["one", "other"]
    for name in model_names:
        copy_file(patch_model.directory / "metrics.json", directory / "comparison" / name)
    write_comparison(directory / "comparison", model_names, {}, TrainOptions().redact_paths().to_record(), [])
    return {
        "screening": directory / LONG_STEM / "report.html",
        "batch index": directory / "index.html",
        "screener": directory / "screener" / "report.html",
        "patch classifier": patch_model.directory / "report.html",
        "comparison": directory / "comparison" / "report.html",
    }


@pytest.fixture(scope="module")
def browser_directory(tmp_path_factory):
    """Shared, so that the browser creates its profile only once."""
    return tmp_path_factory.mktemp("browser")


@pytest.fixture(scope="module", params=["screening", "batch index", "screener", "patch classifier", "comparison"])
def page(request, page_paths, browser_directory):
    html_path = browser_directory / f"{request.param}.html"
    pdf_path = html_path.with_suffix(".pdf")
    html_path.write_text(page_paths[request.param].read_text().replace("</body>", f"{PROBE_SCRIPT}</body>"))
    flags = [*CHROMIUM_FLAGS, f"--user-data-dir={browser_directory / 'profile'}", f"--print-to-pdf={pdf_path}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [shutil.which("chromium"), *flags, html_path.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    measurements = json.loads(re.search("<title>PROBE(.*?)</title>", dom)[1])
    return RenderedPage(measurements, subprocess.check_output(["pdftotext", pdf_path, "-"], text=True))


def test_page_loads_all_its_images(page):
    assert page.measurements["figure_count"] > 0
    assert page.measurements["broken_image_count"] == 0


def test_page_fits_a_narrow_window(page):
    assert page.measurements["overflow_px"] == 0


def test_page_makes_no_request(page):
    assert page.measurements["request_count"] == 0


def test_page_prints_to_its_footer_on_at_most_four_sheets(page):
    assert "calls a slide negative" in " ".join(page.printed_text.split())
    assert page.printed_text.count("\f") <= 4
