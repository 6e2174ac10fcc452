"""The captions, titles and images of the gallery's tiles."""

import numpy as np

from napari_cervix.annotations.document import Document
from napari_cervix.errors import CervixError
from napari_cervix.gui.state.gallery_rows import CELL_CATEGORIES, Category, RowListing
from napari_cervix.gui.state.review_state import REVIEW_MAGNIFICATION
from napari_cervix.gui.state.tiles import Tile, TileRow
from napari_cervix.gui.state.view_state import MAGNIFICATION_AT_1_MPP
from napari_cervix.screening.decisions import find_decision
from napari_cervix.screening.findings import CROWDED_GROUP_LABEL, Finding
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

AREA_MAGNIFICATION = 20
"""For crowded groups and a patch classifier's patches, which are wider than a tile at `REVIEW_MAGNIFICATION`."""
ROW_TITLES = {
    Category.HIGH_GRADE: "Possibly high grade",
    Category.LOW_GRADE: "Possibly low grade",
    Category.UNGRADED: "Highest scores",
    Category.SIMILAR: "Most similar cells",
    Category.CROWDED_GROUPS: "Crowded groups, which the model cannot judge",
    Category.NORMAL: "Normal cells of this slide, for comparison",
}
TILE_TOOLTIP = "Click to see it on the slide. Ctrl+click and Shift+click select several."


def create_tile_row(listing: RowListing, document: Document, threshold: float, has_patches: bool) -> TileRow:
    """Return the row that displays ``listing``. With ``has_patches``, findings are patches rather than nuclei."""
    shows_areas = has_patches or listing.category is Category.CROWDED_GROUPS
    tiles = []
    for finding in listing.findings:
        if decision := find_decision(finding, document):
            tile = Tile(finding, f"✓ {decision.label}", decision.display_color, TILE_TOOLTIP, not shows_areas)
        else:
            tile = Tile(
                finding, _format_caption(finding, listing.category, threshold), None, TILE_TOOLTIP, not shows_areas
            )
        tiles.append(tile)
    title = f"{ROW_TITLES[listing.category]} ({AREA_MAGNIFICATION if shows_areas else REVIEW_MAGNIFICATION}x)"
    return TileRow(listing.category, title if tiles else f"{title}: none shown", tiles, listing.has_more)


def read_tile_image(slide: Slide, has_patches: bool, finding: Finding, size_px: int) -> np.ndarray:
    """Return the square of ``size_px`` that is centered on ``finding``, in the finding's focal plane of ``slide``."""
    is_area = has_patches or finding.label == CROWDED_GROUP_LABEL
    mpp = MAGNIFICATION_AT_1_MPP / (AREA_MAGNIFICATION if is_area else REVIEW_MAGNIFICATION)
    resampled = ResampledSlide.from_mpp(slide.select_plane(finding.plane), mpp)
    rgb, unreadable = resampled.read_centered(finding.x, finding.y, size_px)
    if unreadable is not None and unreadable[size_px // 2, size_px // 2]:
        raise CervixError(f"{slide.path} cannot be read at x={finding.x:.0f}, y={finding.y:.0f}.")
    return rgb


def _format_caption(finding: Finding, category: Category, threshold: float) -> str:
    if category not in CELL_CATEGORIES:
        return finding.label
    if finding.score < threshold:
        return f"Score {finding.score:.2f}, below threshold"
    return f"Score {finding.score:.2f}"
