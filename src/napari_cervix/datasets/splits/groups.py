"""Groups that must stay in one split: the slides of one patient, the scans of one slide, and copies of an image."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from napari_cervix.annotations.document import Document
from napari_cervix.annotations.patient_ids import normalize_patient_id

SLIDE_KEY_PREFIX = "/"
"""Starts the key of a slide without a patient id. It sorts before digits and letters."""


class SlideOrigin(NamedTuple):
    key: str
    """The normalized patient id, or else `SLIDE_KEY_PREFIX` and the slide id."""
    scan_ids: frozenset[str]
    """The ids of the slide and of the scans that have been aligned with it."""

    @classmethod
    def from_document(cls, document: Document) -> SlideOrigin:
        return cls.from_ids(document.patient_id, document.slide.id, document.same_slide_ids)

    @classmethod
    def from_ids(cls, patient_id: str, slide_id: str, aligned_scan_ids: Collection[str]) -> SlideOrigin:
        key = normalize_patient_id(patient_id) or SLIDE_KEY_PREFIX + slide_id
        return cls(key, frozenset([slide_id, *aligned_scan_ids]))


def compute_group_keys(origins: Sequence[SlideOrigin]) -> list[str]:
    """Return a key for each of ``origins``, shared by all that a patient or a physical slide links.

    It is a patient id if any slide of the group has one.
    """
    groups = link_by_shared_keys(
        [[origin.key, *(SLIDE_KEY_PREFIX + scan_id for scan_id in origin.scan_ids)] for origin in origins]
    ).tolist()
    keys_by_group: dict[int, str] = {}
    for group, origin in zip(groups, origins, strict=True):
        keys_by_group[group] = max(origin.key, keys_by_group.get(group, ""))
    return [keys_by_group[group] for group in groups]


def has_patient_id(group_key: str) -> bool:
    """Return whether ``group_key``, from `compute_group_keys`, is a patient's and not a slide's."""
    return not group_key.startswith(SLIDE_KEY_PREFIX)


def find_rescans(origins: Sequence[SlideOrigin], priorities: Sequence[int]) -> np.ndarray:
    """Mask the ``origins`` whose physical slide has a preferred scan: by higher ``priorities``, then by position."""
    physical_slides = link_by_shared_keys([origin.scan_ids for origin in origins])
    order = np.argsort(np.negative(priorities), kind="stable")
    _, first_positions = np.unique(physical_slides[order], return_index=True)
    return ~np.isin(np.arange(len(origins)), order[first_positions])


def link_by_shared_keys(keys_by_item: Sequence[Collection[str]]) -> np.ndarray:
    """Return a group index for each item, shared by items that a chain of common keys links.

    Each collection in ``keys_by_item`` has at least one key.
    """
    key_counts = np.array([len(keys) for keys in keys_by_item], int)
    distinct_keys, nodes = np.unique([key for keys in keys_by_item for key in keys], return_inverse=True)
    first_nodes = nodes[key_counts.cumsum() - key_counts]
    return label_components(len(distinct_keys), first_nodes.repeat(key_counts), nodes)[first_nodes]


def label_components(node_count: int, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the connected component of each of ``node_count`` nodes, with edges from ``sources`` to ``targets``."""
    # Imported on demand, because SciPy is slow to load and cluster workers never split.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    adjacency = coo_array((np.ones(len(sources)), (sources, targets)), (node_count, node_count))
    _, components = connected_components(adjacency, directed=False)
    return components
