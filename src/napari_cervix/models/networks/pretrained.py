"""timm's networks. This is the one module that imports timm, and the product's only internet access."""

import os
import textwrap
from pathlib import Path
from typing import Any

from torch import nn

from napari_cervix.errors import CervixError
from napari_cervix.models.errors import WeightsDownloadError

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import timm
from huggingface_hub import constants, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError
from timm.models import PretrainedCfg

MAX_CAUSE_LENGTH = 300

# The hub reads this variable at import, which another plugin may have done first.
constants.HF_HUB_DISABLE_TELEMETRY = True


def create_timm_network(
    name: str, pretrained_weights: bool | Path, input_size_px: int = 0, **model_arguments: Any
) -> nn.Module:
    """Build timm's network ``name`` with ``model_arguments``, for ``input_size_px`` if its input size is fixed.

    ``pretrained_weights`` is whether to download ImageNet weights, or a file of them, which timm reads without
    running code.
    """
    # A name with a source prefix would make timm download or read whatever a model card points to.
    if ":" in name or not timm.is_model(name):
        raise CervixError(f"There is no network called '{name}' in timm.")
    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError as error:
        raise CervixError(f"timm cannot build the network '{name}': {error}") from error
    if input_size_px and config and config.fixed_input_size:
        model_arguments["img_size"] = input_size_px
    weights_path = pretrained_weights if isinstance(pretrained_weights, Path) else None
    if pretrained_weights is True and config:
        weights_path = _find_cached_weights(config)
    if weights_path:
        # timm's custom loaders read only the original authors' .npz files.
        is_npz = weights_path.suffix == ".npz"
        model_arguments["pretrained_cfg_overlay"] = {"file": str(weights_path), "custom_load": is_npz}
    try:
        return timm.create_model(name, pretrained=bool(pretrained_weights), **model_arguments)
    except Exception as error:
        raise _translate_build_error(error, name, pretrained_weights, weights_path) from error


def _translate_build_error(
    error: Exception, name: str, pretrained_weights: bool | Path, weights_path: Path | None
) -> CervixError:
    if not pretrained_weights:
        return CervixError(f"timm cannot build the network '{name}': {error}")
    cause = _describe_root_cause(error)
    if isinstance(pretrained_weights, Path):
        return CervixError(f"{pretrained_weights} does not contain timm's ImageNet weights of {name} ({cause}).")
    if weights_path:
        return CervixError(
            f"The cached ImageNet weights of {name} could not be loaded ({cause}): "
            f"delete {weights_path.resolve()} to download them again."
        )
    return WeightsDownloadError(f"The ImageNet weights of {name} could not be fetched from huggingface.co ({cause}).")


def _find_cached_weights(config: PretrainedCfg) -> Path | None:
    """Look in the hub's local cache only. timm would ask the hub for a newer revision first."""
    if not config.hf_hub_id:
        return None
    repository, _, revision = config.hf_hub_id.partition("@")
    filename = config.hf_hub_filename or "pytorch_model.bin"
    for candidate in (filename.replace("pytorch_model.bin", "model.safetensors"), filename):
        cached_path = try_to_load_from_cache(repository, candidate, revision=revision or None)
        if isinstance(cached_path, str):
            return Path(cached_path)
    return None


def _describe_root_cause(error: BaseException) -> str:
    """The hub wraps most failures, such as a bad certificate, in advice to check the connection."""
    while error.__cause__ and not isinstance(error, HfHubHTTPError):
        error = error.__cause__
    return textwrap.shorten(f"{type(error).__name__}: {error}", MAX_CAUSE_LENGTH, placeholder="…")
