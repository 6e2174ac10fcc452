"""The options of screening."""

from dataclasses import dataclass
from typing import Literal

from napari_cervix.options import AnalysisScope, Device, Options, define_option


@dataclass(frozen=True)
class ScreenOptions(Options):
    preparation: Literal["unknown", "liquid-based", "conventional"] = define_option(
        "unknown", "Preparation", "Decides which of Bethesda's minimum cell counts the report gives."
    )
    within: AnalysisScope = define_option(
        "slide", "Within", "regions screens only the slide's regions, such as its pen marks."
    )
    ink: Literal["skip", "screen"] = define_option(
        "skip", "Under ink", "skip excludes what pen ink hides, and reports its area; screen includes it."
    )
    focus: Literal["each-cell", "default-plane"] = define_option(
        "each-cell", "Focus", "In a stack, each-cell takes every cell from the focal plane where it is sharpest."
    )
    device: Device = define_option("auto", "Run on", "Where the model runs; auto selects a GPU if there is one.")
