"""The published registration method: ORB features and a RANSAC homography."""

import cv2
import numpy as np

from napari_cervix.registration.coarse import MIN_MATCH_COUNT, match_orb_features
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.thumbnail import Thumbnail

PAPER_MPP = 29.184
"""Level 7 of the paper's scans."""
# The paper states neither of these.
ORB_LEVEL_COUNT = 8
RANSAC_THRESHOLD_PX = 3.0


def estimate_orb_homography(inked_slide: Slide, clean_slide: Slide) -> np.ndarray | None:
    """Return the matrix from level-0 pixels of ``inked_slide`` to those of ``clean_slide``, or None if none fits."""
    inked = Thumbnail.from_slide(inked_slide, PAPER_MPP)
    clean = Thumbnail.from_slide(clean_slide, PAPER_MPP)
    inked_gray = cv2.cvtColor(inked.balanced_rgb, cv2.COLOR_RGB2GRAY)
    clean_gray = cv2.cvtColor(clean.balanced_rgb, cv2.COLOR_RGB2GRAY)
    inked_points, clean_points = match_orb_features(inked_gray, clean_gray, ORB_LEVEL_COUNT)
    if len(inked_points) < MIN_MATCH_COUNT:
        return None
    homography, _ = cv2.findHomography(inked_points, clean_points, cv2.RANSAC, RANSAC_THRESHOLD_PX)
    if homography is None:
        return None
    return clean.to_level0 @ homography @ np.linalg.inv(inked.to_level0)
