"""export SLIDE OUT CORNERS, or heatmap SLIDE OUT WORKERS. Both are at 0.456 µm/px, which is level 1."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tiatoolbox.utils import imwrite
from tiatoolbox.wsicore.wsireader import WSIReader


def export_patches(slide, output_directory, corners_path):
    reader = WSIReader.open(slide)

    def write_patch(corner):
        imwrite(
            output_directory / "{}_{}.png".format(*corner),
            reader.read_rect(corner, (128, 128), resolution=1, units="level"),
        )

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write_patch, json.loads(Path(corners_path).read_text())))


def compute_heatmap(slide, output_directory, worker_count):
    import numpy as np
    import timm
    import torch
    from tiatoolbox.models.engine.patch_predictor import PatchPredictor
    from tiatoolbox.models.models_abc import ModelABC

    class Network(ModelABC):
        def __init__(self):
            super().__init__()
            self.body = timm.create_model("mobilenetv3_large_100", num_classes=2).eval()
            self.body.to(memory_format=torch.channels_last)

        def forward(self, batch):
            return self.body(batch).softmax(1)

        @staticmethod
        def infer_batch(model, batch_data, device):
            with torch.inference_mode():
                return model(batch_data.permute(0, 3, 1, 2) / 255).numpy()

        @staticmethod
        def postproc(image):
            return np.argmax(image, axis=-1)

    PatchPredictor(Network(), batch_size=32, num_workers=int(worker_count), verbose=False).run(
        [slide],
        input_resolutions=[{"units": "baseline", "resolution": 0.5}],
        patch_input_shape=(128, 128),
        stride_shape=(64, 64),
        patch_mode=False,
        auto_get_mask=False,
        return_probabilities=True,
        save_dir=output_directory / "results",
        output_type="zarr",
    )


if __name__ == "__main__":
    commands = {"export": export_patches, "heatmap": compute_heatmap}
    commands[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4])
