"""The ``annotations`` command and its subcommands."""

from collections import Counter
from pathlib import Path

from cyclopts import App

from napari_cervix.cli.arguments import MppArgument, open_slide_argument, parse_region
from napari_cervix.cli.console import run_with_progress
from napari_cervix.errors import CervixError
from napari_cervix.models.reference import load_model_reference

app = App(name="annotations", help="Import, export, outline, measure, compare or restore a slide's annotations.")


@app.command(name="import")
def run_import_command(slide: Path, file: Path, /, *, mpp: MppArgument = None) -> None:
    """Add the annotations of a .geojson, .ndpa, .xml or .csv to a slide. Duplicates are not added."""
    from napari_cervix.annotations.document import Document
    from napari_cervix.annotations.formats.registry import read_annotation_file
    from napari_cervix.annotations.importing import import_annotations

    with open_slide_argument(slide, mpp) as opened_slide:
        result = import_annotations(Document(opened_slide), read_annotation_file(file, opened_slide))
    print(result.format_summary())


@app.command(name="export")
def run_export_command(slide: Path, file: Path, /, *, mpp: MppArgument = None) -> None:
    """Write a slide's annotations to a .geojson, .ndpa, .asap.xml, .xml (ImageScope's) or .csv."""
    from napari_cervix.annotations.document import Document
    from napari_cervix.annotations.formats.registry import contains_annotations, write_annotation_file

    with open_slide_argument(slide, mpp) as opened_slide:
        document = Document(opened_slide)
        if not len(document) and contains_annotations(file, opened_slide):
            raise CervixError(
                f"{file} has annotations and {slide} has none to export, so the file is unchanged: "
                "to read it, use 'annotations import'."
            )
        result = write_annotation_file(file, document, opened_slide)
    print(f"Annotations written to {file}: {len(document)}. {result.format_summary()}".strip())


@app.command(name="restore")
def run_restore_command(slide: Path, /, *, mpp: MppArgument = None) -> None:
    """Replace a slide's corrupt annotation store with its last automatic backup. The corrupt file is kept."""
    from napari_cervix.annotations.store import AnnotationStore

    with open_slide_argument(slide, mpp) as opened_slide:
        corrupt_path = AnnotationStore(opened_slide.work_directory).restore_backup()
    print(f"Restored. The corrupt file is kept as {corrupt_path}.")


@app.command(name="compare")
def run_compare_command(slide: Path, reader: str, other: str = "", /, *, mpp: MppArgument = None) -> None:
    """List the cells on which a reader differs from another, or from all others, with Cohen's kappa."""
    from napari_cervix.annotations.agreement import compare_readers
    from napari_cervix.annotations.document import Document

    with open_slide_argument(slide, mpp) as opened_slide:
        annotations = list(Document(opened_slide))
        agreement = compare_readers(opened_slide, annotations, reader, other)
    # The counts reveal a mistyped name, which otherwise looks like a reader who annotated nothing.
    author_counts = Counter(annotation.author or "imported" for annotation in annotations)
    print("Annotations by author:", ", ".join(f"{author} {count}" for author, count in author_counts.items()))
    for pair in agreement.disagreements:
        center = pair.annotation.center
        print(f"{center.x:9.0f}{center.y:9.0f}  {' / '.join(pair.labels)}")
    print(agreement.format_summary())


@app.command(name="outline")
def run_outline_command(slide: Path, /, *, model: Path | None = None, mpp: MppArgument = None) -> None:
    """Turn a slide's point annotations into outlines of nucleus and cytoplasm, which keep their labels.

    Parameters
    ----------
    model
        A screener's directory, to find the nuclei in place of the bundled screener.
    """
    from napari_cervix.annotations.document import Document
    from napari_cervix.cells.point_segmentation import apply_outlines, get_cell_points, outline_points

    screener = load_model_reference(model) if model else None
    with open_slide_argument(slide, mpp) as opened_slide:
        document = Document(opened_slide)
        pairs = run_with_progress(outline_points(opened_slide, get_cell_points(document), screener))
        print(apply_outlines(document, pairs).format_summary())


@app.command(name="measure")
def run_measure_command(slide: Path, file: Path, /, *, mpp: MppArgument = None) -> None:
    """Write the measurements of a slide's annotated cells to a .csv or a .geojson."""
    from napari_cervix.annotations.document import Document
    from napari_cervix.cells.export import export_annotated_cells

    with open_slide_argument(slide, mpp) as opened_slide:
        export = run_with_progress(export_annotated_cells(opened_slide, Document(opened_slide), file))
    print(f"Cells written to {file}: {export.item_count}. {export.notice}".strip())


@app.command(name="masks")
def run_masks_command(slide: Path, file: Path, /, *, region: str | None = None, mpp: MppArgument = None) -> None:
    """Rasterize a slide's outlined cells into a .png or a pyramidal .ome.tif.

    Parameters
    ----------
    region
        For a PNG: only X,Y,W,H, in full-resolution pixels.
    """
    from napari_cervix.annotations.document import Document
    from napari_cervix.cells.mask_export import export_masks

    with open_slide_argument(slide, mpp) as opened_slide:
        export = run_with_progress(export_masks(opened_slide, Document(opened_slide), file, parse_region(region)))
    print(f"Mask: {file}\n{export.notice}".strip())
