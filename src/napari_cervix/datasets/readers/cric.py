"""The CRIC collection (Rezende et al., 2021): ``classifications.csv`` next to a directory ``images``."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_cervix.datasets.detection.sample import OVERSAMPLING, SAMPLE_MPP, DetectionSample
from napari_cervix.datasets.samples import ID_LENGTH, Dataset, Sample
from napari_cervix.datasets.taxonomy import GRADES_BY_LABEL
from napari_cervix.errors import CervixError
from napari_cervix.imaging.color import apply_white_balance
from napari_cervix.io.tables import read_table
from napari_cervix.labels import get_label
from napari_cervix.slide.resampling import ResampledSlide
from napari_cervix.slide.slide import Slide
from napari_cervix.storage.slide_record import compute_fingerprint

TABLE_FILENAME = "classifications.csv"
CRIC_MPP = 0.228
"""From a third party's note, and consistent with the size of the nuclei: the images state no scale."""
ORIGINAL_SIZE_PX = (1376, 1020)
REVIEWED_WIDTH_PX = 1280
"""No nucleus is annotated to the right of this in any original image, although there are cells."""
IMAGES_PER_GROUP = 6
"""The collection has no patient ids, but images with consecutive ids often share a slide."""
CRIC_CREDIT = "CRIC Cervix collection, Rezende et al., Scientific Data 8, 151 (2021), CC BY 4.0"


class CricImage(NamedTuple):
    path: Path
    group: str
    points: np.ndarray
    """(n, 2) x and y of its annotated nuclei, in its own pixels."""
    labels: list[str]

    def read_detection_sample(self, mpp: float | None = None) -> DetectionSample:
        """Read the image, whose scale is ``mpp`` or else `CRIC_MPP`.

        It counts as reviewed, except for the right strip of an uncropped original.
        """
        with Slide(self.path, mpp or CRIC_MPP) as slide:
            resampled = ResampledSlide.create_for_analysis(slide, SAMPLE_MPP)
            rgb = resampled.read_region(0, 0, resampled.width, resampled.height).rgb
            rgb = apply_white_balance(rgb, slide.background_color)
        valid_mask = np.full(rgb.shape[:2], 255, np.uint8)
        x, _ = self.points.T
        if (slide.width, slide.height) == ORIGINAL_SIZE_PX and x.max() < REVIEWED_WIDTH_PX:
            valid_mask[:, round(REVIEWED_WIDTH_PX / resampled.scale) :] = 0
        scale = float(resampled.scale * OVERSAMPLING)
        points = self.points / scale
        is_abnormal = np.isin(self.labels, list(GRADES_BY_LABEL))
        return DetectionSample(
            pixels=np.dstack([rgb, valid_mask]),
            abnormal_points=points[is_abnormal],
            grades=np.array([GRADES_BY_LABEL[label] for label in self.labels if label in GRADES_BY_LABEL], int),
            normal_points=points[~is_abnormal],
            source_id=slide.id,
            group=f"cric-{self.group}",
            path=self.path,
            scale=scale,
        )


def find_cric_splits(path: Path) -> dict[str, Path]:
    """Return the CRIC directories at ``path`` by split: itself as "", or its "train" and "test". Otherwise none."""
    return {split: path / split for split in ("", "train", "test") if (path / split / TABLE_FILENAME).is_file()}


def read_cric_cells(path: Path, mpp: float | None) -> Dataset | None:
    """Return a sample at scale ``mpp`` centered on each annotated nucleus, or None if ``path`` is not CRIC."""
    samples = []
    for split, directory in find_cric_splits(path).items():
        for image in read_cric(directory):
            source_id = compute_fingerprint(image.path)[:ID_LENGTH]
            for (x, y), label in zip(image.points.tolist(), image.labels, strict=True):
                sample = Sample(
                    file=image.path,
                    label=label,
                    shape="centred",
                    mpp=mpp or CRIC_MPP,
                    group=f"cric-{image.group}",
                    source_id=source_id,
                    split=split,
                    center=(x, y),
                    is_in_field=True,
                )
                samples.append(sample)
    if not samples:
        return None
    return Dataset(path, "cric", samples, "group", CRIC_CREDIT)


def read_cric(directory: Path) -> list[CricImage]:
    """Return the images that the table in ``directory`` lists, without reading their pixels."""
    table_path = directory / TABLE_FILENAME
    table = read_table(table_path, ("image_id", "image_filename", "bethesda_system", "nucleus_x", "nucleus_y"))
    numbers = table.parse_numbers("image_id", "nucleus_x", "nucleus_y")
    points = defaultdict(list)
    labels = defaultdict(list)
    for row, (image_id, x, y) in zip(table.rows, numbers, strict=True):
        label = get_label(row.cells["bethesda_system"]).name
        if label not in (*GRADES_BY_LABEL, "NILM"):
            raise CervixError(f"{table_path} has an unknown class on line {row.line_number}: '{label}'.")
        group = row.cells.get("group") or str(int(image_id) // IMAGES_PER_GROUP)
        filename = Path(row.cells["image_filename"]).name
        points[filename, group].append((x, y))
        labels[filename, group].append(label)
    if not points:
        raise CervixError(f"{table_path} lists no cells.")
    return [
        CricImage(directory / "images" / filename, group, np.array(image_points), labels[filename, group])
        for (filename, group), image_points in points.items()
    ]
