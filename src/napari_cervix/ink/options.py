"""Options of pen mark detection."""

from dataclasses import dataclass
from typing import Literal

from napari_cervix.options import Options, define_option


@dataclass(frozen=True)
class InkOptions(Options):
    field_um: int = define_option(
        2000, "Field (µm)", "How wide a field a dot or a bracket stands for, in µm; 2000 is a 10x field.", (100, 10000)
    )
    method: Literal["default", "paper"] = define_option(
        "default", "Method", "default aligns cell on cell and reads four pens; paper is as published, for blue ink."
    )
    crop_mpp: float = define_option(
        0.456, "Crop scale (µm/px)", "The scale of cropped regions, in µm per pixel.", (0.1, 50.0)
    )
