"""A model is a directory: its card, its weights for torch, and the same network for ONNX Runtime. No pickles."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.io.records import dump_record, read_record, write_record
from napari_cervix.io.staging import roll_back_interrupted_update
from napari_cervix.models.card import FORMAT_VERSION, SINGLE_STAGE_FORMAT_VERSION, ModelCard
from napari_cervix.models.errors import ModelKindError
from napari_cervix.models.kinds import MODEL_KINDS, ModelKind

CARD_FILENAME = "model.json"
WEIGHTS_FILENAME = "weights.safetensors"
ONNX_FILENAME = "model.onnx"
CLASSIFIER_WEIGHTS_FILENAME = "classifier.safetensors"
CLASSIFIER_ONNX_FILENAME = "classifier.onnx"
HEAD_FILENAME = "head.safetensors"
REFERENCE_FILENAME = "reference.safetensors"
SECOND_STAGE_FILENAMES = (CLASSIFIER_WEIGHTS_FILENAME, CLASSIFIER_ONNX_FILENAME, HEAD_FILENAME, REFERENCE_FILENAME)
BUNDLED_MODEL_DIRECTORY = Path(__file__).with_name("bundled")
MODEL_ID_LENGTH = 12


@dataclass(frozen=True)
class Model:
    """A model directory and its card, as `load_model` returns them."""

    directory: Path
    card: ModelCard

    @property
    def id(self) -> str:
        """The first digits of a SHA-256 digest: of the weights or, with two stages, of all that decides a result."""
        card = self.card
        if card.second_stage is None:
            return card.sha256[WEIGHTS_FILENAME][:MODEL_ID_LENGTH]
        parts = [card.sha256, card.threshold, dump_record(card.second_stage), card.negative_slide_scores]
        identity = json.dumps(parts, sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:MODEL_ID_LENGTH]

    @property
    def embedding_id(self) -> str | None:
        """Equal for two-stage screeners whose embeddings are comparable, whatever their heads. Otherwise None."""
        if self.card.second_stage is None:
            return None
        return self.card.sha256[CLASSIFIER_WEIGHTS_FILENAME][:MODEL_ID_LENGTH]

    @property
    def kind(self) -> ModelKind:
        return MODEL_KINDS[self.card.kind]

    def require_kind(self, kind: ModelKind, purpose: str) -> None:
        """Raise `ModelKindError` unless the model is of ``kind``. ``purpose`` is a noun, such as "grading"."""
        if self.kind is not kind:
            raise ModelKindError(
                f"{self.directory} is a {self.kind.description}, but {purpose} requires a {kind.description}."
            )


def load_model(directory: Path = BUNDLED_MODEL_DIRECTORY) -> Model:
    """Read the card in ``directory``, by default the bundled screener's, and verify the weight files against it."""
    card_path = directory / CARD_FILENAME
    if not card_path.is_file():
        roll_back_interrupted_update(directory)
    if not card_path.is_file():
        cause = f"it has no {CARD_FILENAME}" if directory.exists() else "it does not exist"
        raise CervixError(f"{directory} is not a model folder: {cause}.")
    card = read_record(card_path, ModelCard, FORMAT_VERSION)
    for filename in list_weight_filenames(card):
        if compute_file_digest(directory / filename) != card.sha256.get(filename):
            raise CervixError(f"{directory / filename} is corrupt: its SHA-256 digest differs from the model card's.")
    return Model(directory, card)


def write_card(directory: Path, card: ModelCard) -> None:
    """Write ``card`` to ``directory``, with the digests of the weight files that are already there."""
    digests = {filename: compute_file_digest(directory / filename) for filename in list_weight_filenames(card)}
    format_version = FORMAT_VERSION if card.second_stage else SINGLE_STAGE_FORMAT_VERSION
    write_record(directory / CARD_FILENAME, replace(card, format=format_version, sha256=digests))


def list_weight_filenames(card: ModelCard) -> tuple[str, ...]:
    """Return the names of the files whose digests ``card`` records."""
    if card.second_stage:
        return WEIGHTS_FILENAME, ONNX_FILENAME, *SECOND_STAGE_FILENAMES
    return WEIGHTS_FILENAME, ONNX_FILENAME


def compute_file_digest(path: Path) -> str:
    """Return the SHA-256 digest of the file ``path``, in hexadecimal."""
    with translate_os_errors(path, "read"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
