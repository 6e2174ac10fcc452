"""The state of a run after each epoch, from which it resumes after a cancellation or a crash."""

import json
import pickle
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from napari_cervix.datasets.samples import hash_content
from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.io.atomic import require_empty_directory, write_atomically
from napari_cervix.io.paths import get_sibling_path
from napari_cervix.io.staging import remove_abandoned_writes
from napari_cervix.training.distributed import is_main_process
from napari_cervix.training.options import CHECKPOINT_SUFFIX

FORMAT_VERSION = 1
DIGEST_PATTERN = "[0-9a-f]" * 16


class CheckpointStore:
    """The checkpoints of one model: a file for each fold, in a sibling directory of the run's output.

    ``model_directory`` is ``output_directory``, or in a comparison one of its subdirectories. The file names hold a
    digest of the JSON-serializable ``run_identity``, so that only a run with the same data and options finds them.
    Unless it does, ``model_directory`` must be empty.
    """

    def __init__(self, output_directory: Path, model_directory: Path, run_identity: Sequence[Any]) -> None:
        self._directory = get_sibling_path(output_directory, CHECKPOINT_SUFFIX)
        self._digest = hash_content(json.dumps([FORMAT_VERSION, model_directory.name, *run_identity]).encode())
        if not self._get_path(0).exists():
            require_empty_directory(model_directory)

    def load_state(self, fold_index: int) -> dict[str, Any] | None:
        """Return the state that was saved for ``fold_index``, or None."""
        path = self._get_path(fold_index)
        try:
            with translate_os_errors(path, "read"):
                return torch.load(path, "cpu", weights_only=True) if path.exists() else None
        except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise CervixError(f"{path} is damaged: delete it to start this training again.") from error

    def save_state(self, fold_index: int, state: dict[str, Any]) -> None:
        """Replace the checkpoint of ``fold_index`` with ``state``. Only the main process writes."""
        if is_main_process():
            with write_atomically(self._get_path(fold_index)) as temporary_path, temporary_path.open("wb") as file:
                torch.save(state, file)

    def clear(self) -> None:
        """Delete the checkpoints of this model."""
        for path in self._directory.glob(f"{self._digest}-*.pt"):
            path.unlink()

    def _get_path(self, fold_index: int) -> Path:
        return self._directory / f"{self._digest}-{fold_index}.pt"


def delete_checkpoints(checkpoint_directory: Path) -> None:
    """Delete the checkpoints and a comparison's marker directories, and ``checkpoint_directory`` if that empties it."""
    if not (is_main_process() and checkpoint_directory.is_dir()):
        return
    remove_abandoned_writes(checkpoint_directory)
    for checkpoint_path in checkpoint_directory.glob(f"{DIGEST_PATTERN}-*.pt"):
        with suppress(OSError):
            checkpoint_path.unlink()
    model_markers = checkpoint_directory.glob(f"{DIGEST_PATTERN}/*/")
    comparison_markers = checkpoint_directory.glob(f"{DIGEST_PATTERN}/")
    for directory in (*model_markers, *comparison_markers, checkpoint_directory):
        with suppress(OSError):
            directory.rmdir()
