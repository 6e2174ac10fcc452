"""The demo: the whole workflow on a synthetic slide, with no data and no download."""

from pathlib import Path

import shapely

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.annotations.formats.registry import write_annotation_file
from napari_cervix.cells.pipeline import run_cell_detection
from napari_cervix.datasets.patches.export import run_patch_export
from napari_cervix.datasets.patches.options import PatchOptions
from napari_cervix.datasets.patches.planning import plan_patch_export
from napari_cervix.demo.synthetic.inked_scan import write_demo_inked_scan
from napari_cervix.demo.synthetic.slide import AUTHOR, write_synthetic_slide
from napari_cervix.ink.outputs import save_ink_results
from napari_cervix.ink.pipeline import run_ink_detection
from napari_cervix.io.paths import find_unique_path, get_user_data_directory
from napari_cervix.jobs.job import Job
from napari_cervix.labels import REVIEWED
from napari_cervix.screening.options import ScreenOptions
from napari_cervix.screening.pipeline import run_screening
from napari_cervix.screening.runs import Run
from napari_cervix.slide.slide import Slide

SLIDE_FILENAME = "synthetic-pap.ndpi"
INKED_SCAN_FILENAME = "synthetic-pap-inked.ndpi"


def get_default_demo_directory() -> Path:
    """Return the demo's directory in the user data directory."""
    return get_user_data_directory() / "demo"


def prepare_demo_slide(directory: Path) -> Job[Path]:
    """Write the slide, its inked scan and ``truth.geojson`` to ``directory``, unless they exist.

    Return the path of the slide, of which the upper half is annotated and the lower half is left for the user.
    """
    slide_path = directory / SLIDE_FILENAME
    if not slide_path.exists():
        annotations = yield from write_synthetic_slide(slide_path)
        write_annotation_file(find_unique_path(directory / "truth.geojson"), annotations)
        with Slide(slide_path) as slide:
            _annotate_upper_half(slide, annotations)
    if not (directory / INKED_SCAN_FILENAME).exists():
        with Slide(slide_path) as slide:
            yield from write_demo_inked_scan(directory / INKED_SCAN_FILENAME, slide)
    return slide_path


def _annotate_upper_half(slide: Slide, annotations: list[Annotation]) -> None:
    document = Document(slide)
    # The work directory of a deleted demo slide may remain, with the user's annotations.
    if len(document):
        return
    upper_half = shapely.box(0, 0, slide.width, slide.height / 2)
    cells = [cell for cell in annotations if cell.kind == "cell" and cell.geometry.intersects(upper_half)]
    document.put([Annotation(upper_half, REVIEWED, "box", author=AUTHOR), *cells])


def run_demo(directory: Path) -> Job[tuple[Path, Run]]:
    """Run ink detection, patch export, cell detection and screening in ``directory``, replacing no earlier work.

    Return the slide's path and its screening run.
    """
    slide_path = yield from prepare_demo_slide(directory)
    with Slide(directory / INKED_SCAN_FILENAME) as inked_slide, Slide(slide_path) as slide:
        ink_result = yield from run_ink_detection(inked_slide, slide)
        save_ink_results(ink_result, Document(slide))
    plan = yield from plan_patch_export([slide_path], PatchOptions())
    yield from run_patch_export(plan, find_unique_path(directory / "synthetic-patches"))
    with Slide(slide_path) as slide:
        yield from run_cell_detection(slide)
        run = yield from run_screening(slide, options=ScreenOptions(preparation="liquid-based"))
    return slide_path, run
