"""The similarity of cells by their features, and the "more like this" query.

The features of a two-stage screener's findings are embeddings. Those of other models are a few logits and colors.
"""

from dataclasses import dataclass

import numpy as np

from napari_cervix.errors import CervixError
from napari_cervix.inference.screener_session import get_cached_session
from napari_cervix.models.directory import Model, load_model
from napari_cervix.models.screener_spec import EMBEDDING_SIZE
from napari_cervix.screening.decisions import SAME_NUCLEUS_DISTANCE_UM
from napari_cervix.screening.findings import FindingTable
from napari_cervix.slide.slide import Slide

MAX_SUBSTITUTE_DISTANCE_UM = 12
"""If a point cannot be embedded, a finding within this distance, which is in the same cell, substitutes for it."""
MIN_STANDARD_DEVIATION = 1e-6


@dataclass(frozen=True)
class FeatureScaler:
    """Gives the features of one slide's findings a mean of 0, and a mean squared norm of 1."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def from_features(cls, features: np.ndarray) -> FeatureScaler:
        """Fit to the (n, feature_count) ``features``, which are not empty."""
        features = features.astype(np.float32)
        variances = features.var(0)
        if features.shape[1] == EMBEDDING_SIZE:
            # An embedding's columns have one unit. Scaling each separately would amplify the inactive ones.
            variances[:] = variances.mean()
        return cls(features.mean(0), (np.sqrt(variances) + MIN_STANDARD_DEVIATION) * features.shape[1] ** 0.5)

    def scale_features(self, features: np.ndarray) -> np.ndarray:
        """Return the scaled float32 copy of ``features``, which are one vector or a row for each."""
        return (features.astype(np.float32) - self.mean) / self.scale


def find_similar_findings(
    slide: Slide,
    finding_table: FindingTable,
    xy: tuple[float, float],
    embedding_id: str | None = None,
    model: Model | None = None,
) -> np.ndarray:
    """Return the indices of all of ``finding_table``, by descending similarity to the cell at the level-0 ``xy``.

    A finding at ``xy`` is first. Any other point of ``slide`` is embedded by ``model`` or by the bundled screener,
    whichever has the run's ``embedding_id``. That reads the slide and may load a network, so call this on a worker
    thread. Raise `CervixError` if the cell cannot be compared.
    """
    if not len(finding_table):
        return np.empty(0, int)
    if not finding_table.features.size:
        raise CervixError("This run stores no features of its findings, so they cannot be compared.")
    distances_um = np.linalg.norm(finding_table.xy - xy, axis=1) * slide.require_mpp()
    nearest_index = int(distances_um.argmin())
    if distances_um[nearest_index] > SAME_NUCLEUS_DISTANCE_UM:
        if embedding_model := _find_embedding_model(embedding_id, model):
            return _order_by_distance(finding_table.features, _embed_point(slide, xy, embedding_model))
        if distances_um[nearest_index] > MAX_SUBSTITUTE_DISTANCE_UM:
            raise CervixError(
                "This cell is not among the run's findings, and the run's model is not available to describe it. "
                "Screen the slide again to search from any cell."
            )
    order = _order_by_distance(finding_table.features, finding_table.features[nearest_index])
    return np.append(nearest_index, order[order != nearest_index])


def _find_embedding_model(embedding_id: str | None, model: Model | None) -> Model | None:
    if embedding_id is None:
        return None
    if model and model.embedding_id == embedding_id:
        return model
    bundled_model = load_model()
    return bundled_model if bundled_model.embedding_id == embedding_id else None


def _embed_point(slide: Slide, xy: tuple[float, float], model: Model) -> np.ndarray:
    points = np.array([xy], float)
    if not slide.box.contains_points(points).all():
        raise CervixError(f"The point x={xy[0]:.0f}, y={xy[1]:.0f} is outside {slide.path}.")
    (embedding,) = get_cached_session(model).score_slide_points(slide.select_plane(None), points).embeddings
    if np.isnan(embedding).any():
        raise CervixError(f"{slide.path} is damaged at this cell, so it cannot be compared.")
    return embedding


def _order_by_distance(features: np.ndarray, query_features: np.ndarray) -> np.ndarray:
    scaler = FeatureScaler.from_features(features)
    differences = scaler.scale_features(features)
    differences -= scaler.scale_features(query_features)
    return np.argsort(np.einsum("ij,ij->i", differences, differences), kind="stable")
