"""The published pen mark detector: the bounding boxes of the skeletons of blue ink."""

import cv2
import numpy as np
import shapely

from napari_cervix.ink.mark_classification import ClassifiedMark
from napari_cervix.registration.orb_homography import PAPER_MPP
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.thumbnail import Thumbnail

# The paper states none of these.
MIN_BLUE_MINUS_RED = 50
KERNEL_DIAMETER_PX = 5
MIN_SKELETON_PIXEL_COUNT = 10


def detect_skeleton_boxes(inked_slide: Slide) -> list[ClassifiedMark]:
    """Return the bounding box of each blue pen mark on ``inked_slide``, in µm from the slide's corner."""
    from skimage.morphology import skeletonize

    thumbnail = Thumbnail.from_slide(inked_slide, PAPER_MPP)
    red, _, blue = cv2.split(thumbnail.balanced_rgb)
    mask: np.ndarray = (cv2.subtract(blue, red) > MIN_BLUE_MINUS_RED).view(np.uint8)
    kernel = thumbnail.create_disk_kernel(KERNEL_DIAMETER_PX * thumbnail.mpp)
    for operation in (cv2.MORPH_OPEN, cv2.MORPH_CLOSE):
        mask = cv2.morphologyEx(mask, operation, kernel)
    _, _, statistics, _ = cv2.connectedComponentsWithStats(skeletonize(mask).astype(np.uint8))
    marks = []
    # The first component is the background.
    for *box_px, pixel_count in statistics[1:]:
        if pixel_count >= MIN_SKELETON_PIXEL_COUNT:
            x, y, width, height = np.multiply(box_px, thumbnail.mpp)
            marks.append(ClassifiedMark(shapely.box(x, y, x + width, y + height), "box"))
    return marks
