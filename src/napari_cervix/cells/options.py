"""Options of cell detection."""

from dataclasses import dataclass
from typing import Literal

from napari_cervix.options import AnalysisScope, Options, define_option

DEFAULT_EDGE_THRESHOLDS = {"default": 24, "paper": 59}
"""By method: the difference between the norms of two RGB colors at which the superpixel graph is cut."""


@dataclass(frozen=True)
class CellOptions(Options):
    method: Literal["default", "paper"] = define_option(
        "default", "Method", "default traces around the screener's nuclei; paper is the published QuickShift graph."
    )
    edge_threshold: int = define_option(
        0,
        "Cut",
        "The difference in colour at which the graph is cut; 0 takes 24, or 59 for paper.",
        bounds=(0, 200),
        public_name="cut",
        zero_is_automatic=True,
    )
    within: AnalysisScope = define_option(
        "slide", "Within", "regions looks only in the slide's regions, such as its pen marks."
    )

    @property
    def resolved_edge_threshold(self) -> int:
        """``edge_threshold``, or the default of ``method`` if it is 0."""
        return self.edge_threshold or DEFAULT_EDGE_THRESHOLDS[self.method]
