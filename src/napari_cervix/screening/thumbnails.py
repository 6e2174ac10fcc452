"""The image of a finding that the gallery and the report show."""

import numpy as np

from napari_cervix.screening.findings import Finding
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide

THUMBNAIL_MPP = 0.456
THUMBNAIL_SIZE_PX = 160


def read_thumbnail(finding: Finding, slide: Slide) -> np.ndarray:
    """Return the square RGB image of ``slide`` that is centered on ``finding``, in the finding's focal plane."""
    resampled = ResampledSlide.from_mpp(slide.select_plane(finding.plane), THUMBNAIL_MPP)
    return resampled.read_centered(finding.x, finding.y, THUMBNAIL_SIZE_PX).rgb
