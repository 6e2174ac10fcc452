"""Options of a patch export."""

from dataclasses import dataclass, replace
from typing import Literal

from napari_cervix.errors import CervixError
from napari_cervix.labels import LabelCategory, get_label, normalize_label_name
from napari_cervix.options import AnalysisScope, Options, define_option


@dataclass(frozen=True)
class PatchOptions(Options):
    rule: Literal["default", "paper", "centred", "cells"] = define_option(
        "default",
        "Rule",
        "default keeps every abnormal cell; paper is the published 20% cover rule; centred gives one patch for each "
        "labelled cell; cells gives a crop and a mask for each outlined one.",
    )
    within: AnalysisScope = define_option(
        "slide", "Within", "regions takes patches only from regions, such as pen marks."
    )
    size_px: int = define_option(128, "Size (px)", "The side of a patch, in pixels.", (32, 1024), public_name="size")
    patch_mpp: float = define_option(0.456, "Scale (µm/px)", "The scale of the patches, in µm per pixel.", (0.1, 4.0))
    max_normal_count: int = define_option(
        2000,
        "Normal patch limit",
        "The maximum number of normal grid patches from each slide.",
        (1, 10**6),
        public_name="max_normal",
    )
    split: Literal["grouped", "leaky"] = define_option(
        "grouped", "Split", "grouped keeps a patient or slide in one split; leaky shuffles patches, as published."
    )
    abnormal_labels: str = define_option(
        "", "Count as abnormal", "Labels to count as abnormal, separated by commas.", public_name="abnormal"
    )
    normal_labels: str = define_option(
        "", "Count as normal", "Labels to count as normal, separated by commas.", public_name="normal"
    )
    excluded_labels: str = define_option(
        "", "Leave out", "Labels to leave out, such as ASC-US, separated by commas.", public_name="leave_out"
    )
    seed: int = define_option(0, "Seed", "The seed for sampling and splitting.", (0, 2**31 - 1))

    def find_unused_options(self) -> dict[str, str]:
        reasons = {}
        if self.rule != "default":
            reasons["max_normal_count"] = f"it is for the rule default, and the rule is {self.rule}"
        if self.rule == "cells":
            reasons["size_px"] = "the rule cells crops each cell to its outline"
        return reasons

    def parse_category_overrides(self) -> dict[str, LabelCategory]:
        """Return the categories that the user assigned to labels, by normalized label name."""
        label_lists: dict[LabelCategory, str] = {
            "abnormal": self.abnormal_labels,
            "normal": self.normal_labels,
            "excluded": self.excluded_labels,
        }
        overrides: dict[str, LabelCategory] = {}
        for category, label_list in label_lists.items():
            for name in _split_label_list(label_list):
                if overrides.setdefault(normalize_label_name(get_label(name).name), category) != category:
                    raise CervixError(f"The label '{name.strip()}' is given two different categories.")
        return overrides

    def redact_custom_labels(self) -> PatchOptions:
        """Return a copy without the user's own labels, which may name a patient."""
        return replace(
            self,
            abnormal_labels=_redact_label_list(self.abnormal_labels),
            normal_labels=_redact_label_list(self.normal_labels),
            excluded_labels=_redact_label_list(self.excluded_labels),
        )


def _split_label_list(label_list: str) -> list[str]:
    return [name for name in label_list.replace(";", ",").split(",") if name.strip()]


def _redact_label_list(label_list: str) -> str:
    labels = map(get_label, _split_label_list(label_list))
    return ",".join(label.name if label.description else "own label" for label in labels)
