"""The parts of a two-stage screener that adaptation replaces: its linear head and its reference cells."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.models.card import ModelCard
from napari_cervix.models.directory import HEAD_FILENAME, REFERENCE_FILENAME, Model, list_weight_filenames, write_card
from napari_cervix.models.screener_spec import EMBEDDING_SIZE


class Head(NamedTuple):
    """Maps an embedding to the logits `ABNORMAL_LOGIT` and `HIGH_GRADE_LOGIT`. The field names are stored keys."""

    weight: np.ndarray
    """(2, EMBEDDING_SIZE)."""
    bias: np.ndarray
    """(2,)."""


class ReferenceCells(NamedTuple):
    """A sample of the candidates in the training data. The field names are stored keys."""

    embeddings: np.ndarray
    """(n, EMBEDDING_SIZE)."""
    detector_logits: np.ndarray


def load_head(model: Model) -> Head:
    """Read the head of the two-stage screener ``model``."""
    return Head(**_read_arrays(model.directory / HEAD_FILENAME, Head._fields))


def load_reference_cells(model: Model) -> ReferenceCells:
    """Read the reference cells of the two-stage screener ``model``."""
    return ReferenceCells(**_read_arrays(model.directory / REFERENCE_FILENAME, ReferenceCells._fields))


def save_head(directory: Path, head: Head) -> None:
    """Write ``head`` to the model directory ``directory``."""
    _write_arrays(directory / HEAD_FILENAME, head._asdict(), np.float32)


def save_reference_cells(directory: Path, reference_cells: ReferenceCells) -> None:
    """Write ``reference_cells`` to the model directory ``directory``."""
    _write_arrays(directory / REFERENCE_FILENAME, reference_cells._asdict(), np.float16)


def write_model_copy(
    base_model: Model, directory: Path, card: ModelCard, head: Head, reference_cells: ReferenceCells | None = None
) -> None:
    """Write the networks of ``base_model`` with ``card`` and ``head`` to the existing ``directory``.

    The copy has ``reference_cells``, or those of ``base_model`` if that is None.
    """
    for filename in list_weight_filenames(base_model.card):
        shutil.copyfile(base_model.directory / filename, directory / filename)
    save_head(directory, head)
    if reference_cells is not None:
        save_reference_cells(directory, reference_cells)
    write_card(directory, card)


def _read_arrays(path: Path, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Return the arrays ``names`` of ``path``: a matrix of `EMBEDDING_SIZE` columns, and a value for each row."""
    with translate_os_errors(path, "read"):
        arrays = safetensors.numpy.load(path.read_bytes())
    matrix_name, vector_name = names
    if arrays.keys() != set(names) or arrays[matrix_name].shape != (*arrays[vector_name].shape, EMBEDDING_SIZE):
        raise CervixError(f"{path} is corrupt: expected {matrix_name} (n, {EMBEDDING_SIZE}) and {vector_name} (n,).")
    return arrays


def _write_arrays(path: Path, arrays: dict[str, np.ndarray], dtype: type[np.floating]) -> None:
    contiguous_arrays = {name: np.ascontiguousarray(array, dtype) for name, array in arrays.items()}
    path.write_bytes(safetensors.numpy.save(contiguous_arrays))
