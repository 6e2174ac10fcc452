"""heatmap SLIDE OUT WORKERS, or script OUT, which saves the network beforehand. WSInfer exports no patches."""

import sys
from pathlib import Path

import torch


def save_torchscript(output_directory):
    import timm

    network = timm.create_model("mobilenetv3_large_100", num_classes=2).eval().to(memory_format=torch.channels_last)
    torch.jit.trace(network, torch.rand(32, 3, 128, 128)).save(Path(output_directory) / "network.pt")


def compute_heatmap(slide, output_directory, worker_count):
    from wsinfer.modellib.models import LocalModelTorchScript
    from wsinfer.modellib.run_inference import run_inference
    from wsinfer.patchlib import segment_and_patch_one_slide
    from wsinfer_zoo.client import ModelConfiguration, TransformConfigurationItem

    slide = Path(slide)
    output_directory = Path(output_directory)
    steps = [TransformConfigurationItem("ToTensor", None)]
    config = ModelConfiguration("mobilenetv3_large_100", 2, ["normal", "abnormal"], 128, 0.456, steps)
    # Its tissue mask is for histology, and would exclude two thirds of the cells.
    segment_and_patch_one_slide(slide, output_directory, 128, 0.456, binary_threshold=-1, overlap=0.5)
    model = LocalModelTorchScript(config, str(output_directory.parent / "network.pt"))
    assert run_inference(slide.parent, output_directory, model, batch_size=32, num_workers=int(worker_count)) == (
        [],
        [],
    )


if __name__ == "__main__":
    commands = {"script": save_torchscript, "heatmap": compute_heatmap}
    commands[sys.argv[1]](*sys.argv[2:])
