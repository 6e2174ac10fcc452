"""A patch classifier: one window in, the probability of each class out."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import nn

from napari_cervix.errors import CervixError

SMALL_CNN = "small-cnn"
PAPER_CNN = "paper-cnn"
NORMALIZATION = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}


class PatchClassifier(nn.Module):
    """A network with its input normalization (``mean``, ``std``) and calibration (``slope``, ``shift``) built in."""

    mean: torch.Tensor
    std: torch.Tensor
    slope: torch.Tensor
    shift: torch.Tensor

    def __init__(
        self,
        network_name: str,
        class_count: int,
        input_size_px: int,
        pretrained_weights: bool | Path = False,
        test_time_augmentation: bool = False,
    ) -> None:
        """``pretrained_weights`` is whether to download ImageNet weights, or a file of them.

        ``test_time_augmentation`` averages the logits of four rotations in evaluation mode.
        """
        super().__init__()
        self.test_time_augmentation = test_time_augmentation
        self.has_sigmoid_output = network_name == PAPER_CNN
        if network_name in _BUILT_IN_NETWORKS:
            self.body = _BUILT_IN_NETWORKS[network_name](class_count)
        else:
            self.body = _build_timm_classifier(network_name, class_count, input_size_px, pretrained_weights)
        for name, values in NORMALIZATION.items():
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1) * 255)
        self.register_buffer("slope", torch.ones(()))
        self.register_buffer("shift", torch.zeros(class_count))
        try:
            with torch.no_grad():
                self.body.eval()(torch.zeros(1, 3, input_size_px, input_size_px))
        except (RuntimeError, AssertionError) as error:
            raise CervixError(f"The network '{network_name}' cannot take images of {input_size_px} px.") from error

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        """Return the logits of ``windows`` in training mode, and their class probabilities in evaluation mode."""
        logits = self.compute_logits(windows)
        return logits if self.training else self.compute_probabilities(logits)

    def compute_logits(self, windows: torch.Tensor) -> torch.Tensor:
        """Return the uncalibrated (n, class_count) logits of (n, size, size, 3) ``windows`` with values of 0 to 255."""
        rgb = (windows.permute(0, 3, 1, 2).float() - self.mean) / self.std
        if self.training or not self.test_time_augmentation:
            return self.body(rgb).float()
        rotations = [rgb, rgb.flip(2, 3), rgb.transpose(2, 3).flip(2), rgb.transpose(2, 3).flip(3)]
        return self.body(torch.cat(rotations)).float().view(len(rotations), -1, len(self.shift)).mean(0)

    def compute_probabilities(self, logits: torch.Tensor) -> torch.Tensor:
        """Calibrate (n, class_count) ``logits`` into probabilities that sum to one in each row."""
        if self.has_sigmoid_output:
            logits = nn.functional.logsigmoid(logits)
        return (logits * self.slope + self.shift).softmax(1)


def _build_timm_classifier(
    network_name: str, class_count: int, input_size_px: int, pretrained_weights: bool | Path
) -> nn.Module:
    from napari_cervix.models.networks.pretrained import create_timm_network

    network = create_timm_network(network_name, pretrained_weights, input_size_px, num_classes=class_count)
    # timm scales a new head's weights by its output count, so with two outputs the first steps would be huge.
    head = network.get_classifier()  # type: ignore[operator]
    for parameter in nn.ModuleList(head if isinstance(head, tuple) else [head]).parameters():
        nn.init.zeros_(parameter)
    return network


def _build_small_cnn(class_count: int) -> nn.Module:
    """Trains from random weights in seconds. The final max pooling lets one cell determine a window's class."""
    layers: list[nn.Module] = [nn.AvgPool2d(2)]
    for input_channels, output_channels in pairwise((3, 16, 32, 48, 64)):
        convolution = nn.Conv2d(input_channels, output_channels, 3, stride=2, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(output_channels), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(64, class_count))


def _build_paper_cnn(class_count: int) -> nn.Module:
    """The grading paper's network, for 50 px. Pooling before ReLU gives the same values as after, in less time."""
    layers: list[nn.Module] = []
    for input_channels, output_channels in pairwise((3, 50, 32, 64)):
        layers += [nn.Conv2d(input_channels, output_channels, 3), nn.MaxPool2d(2), nn.ReLU()]
    dense_layers = [nn.Linear(64 * 4 * 4, 256), nn.ReLU(), nn.Dropout(0.3), nn.Linear(256, class_count)]
    return nn.Sequential(*layers, nn.Flatten(), *dense_layers)


_BUILT_IN_NETWORKS = {SMALL_CNN: _build_small_cnn, PAPER_CNN: _build_paper_cnn}
