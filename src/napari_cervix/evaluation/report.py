"""Writing an evaluation: ``metrics.json``, the HTML report, the thumbnails and the index of sample ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from napari_cervix.datasets.readers.patch_export import read_slide_paths
from napari_cervix.datasets.samples import Dataset
from napari_cervix.evaluation.loss_history import LossHistory
from napari_cervix.evaluation.outputs import (
    METRICS_FILENAME,
    MISCLASSIFICATIONS_FILENAME,
    REPORT_FILENAME,
    THUMBNAIL_SIZE_PX,
    update_id_index,
)
from napari_cervix.evaluation.predictions import Predictions, get_sample_id
from napari_cervix.evaluation.results import ClassifierEvaluation, Evaluation, ScreenerEvaluation
from napari_cervix.io.html import write_html
from napari_cervix.io.records import write_json
from napari_cervix.models.card import ModelCard

TEMPLATE_NAMES = {ClassifierEvaluation: "patch_model.html", ScreenerEvaluation: "screener_model.html"}


@dataclass(frozen=True)
class EvaluationReport:
    """An evaluation, with the predictions and datasets from which its thumbnails and its id index are made."""

    evaluation: Evaluation
    predictions: Predictions
    datasets: Sequence[Dataset] = ()

    def write_files(self, directory: Path, card: ModelCard, history: LossHistory | None = None) -> None:
        """Write the evaluation of the model with ``card`` to ``directory``. ``history`` is given after training."""
        thumbnails = [
            cv2.resize(np.asarray(self.predictions.images[index]), (THUMBNAIL_SIZE_PX, THUMBNAIL_SIZE_PX))
            for index in self.predictions.select_misclassified_indices()
        ]
        strip = np.hstack(thumbnails) if thumbnails else np.zeros((1, 1, 3), np.uint8)
        Image.fromarray(strip).save(directory / MISCLASSIFICATIONS_FILENAME)
        write_json(directory / METRICS_FILENAME, self.evaluation.to_record())
        write_html(
            directory / REPORT_FILENAME,
            TEMPLATE_NAMES[type(self.evaluation)],
            evaluation=self.evaluation,
            thumbnails=thumbnails,
            card=card,
            history=history,
        )

    def write_id_index(self, output_directory: Path) -> None:
        """Add the path of each slide and misclassified image to the index that is a sibling of ``output_directory``."""
        slide_paths: dict[str, Path] = {}
        for dataset in self.datasets:
            if dataset.kind == "export":
                slide_paths |= read_slide_paths(dataset.path)
        samples = self.predictions.samples
        samples_by_id = {sample.source_id: sample for sample in samples if sample.source_id}
        for index in self.predictions.select_misclassified_indices():
            samples_by_id[get_sample_id(samples[index])] = samples[index]
        paths_by_id = {
            sample_id: slide_paths.get(sample.source_id) or Path(str(sample.file)).absolute()
            for sample_id, sample in samples_by_id.items()
        }
        update_id_index(output_directory, paths_by_id)
