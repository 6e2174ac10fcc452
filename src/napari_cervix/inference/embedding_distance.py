"""How far a slide's cells are from those of a two-stage screener's training data."""

import math

import numpy as np

MAX_QUERY_COUNT = 512


def compute_ood_distance(embeddings: np.ndarray, reference_embeddings: np.ndarray) -> float:
    """Return the median cosine distance from ``embeddings`` to their nearest ``reference_embeddings``.

    Both have at least one row. Of many ``embeddings``, an evenly spaced subset is used.
    """
    queries = embeddings[:: math.ceil(len(embeddings) / MAX_QUERY_COUNT)]
    similarities = _normalize_rows(queries) @ _normalize_rows(reference_embeddings).T
    return float(np.median(1 - similarities.max(1)))


def _normalize_rows(embeddings: np.ndarray) -> np.ndarray:
    rows = embeddings.astype(np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(np.finfo(np.float32).tiny)
