"""The pretrained weights from which a network starts. Missing weights are an error, never replaced by random ones."""

from pathlib import Path

from napari_cervix.errors import CervixError
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.training.options import TrainOptions

DOWNLOAD_NOTICE = "Fetching ImageNet weights from huggingface.co, unless they are here. No slide data is sent"


def resolve_pretrained_weights(options: TrainOptions, network_name: str) -> bool | Path:
    """Return the local weights file that ``options`` gives for ``network_name``, or else whether to download one."""
    if not (options.use_imagenet and options.weights_path):
        return options.use_imagenet
    weights_path = Path(options.weights_path).expanduser()
    if weights_path.is_dir():
        weights_path /= f"{network_name}.safetensors"
    if not weights_path.is_file():
        raise CervixError(f"{weights_path} does not exist, and should hold the starting weights.")
    return weights_path


def report_weights_download(options: TrainOptions) -> Job[None]:
    """Yield a notice if ``options`` may cause a download."""
    if options.use_imagenet and not options.weights_path:
        yield Progress(DOWNLOAD_NOTICE)
