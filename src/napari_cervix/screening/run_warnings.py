"""The reasons to distrust a run, which its record and its report state."""

from contextlib import suppress

from napari_cervix.annotations.document import Document
from napari_cervix.errors import CervixError
from napari_cervix.models.card import ModelCard
from napari_cervix.screening.quality_control import QualityMetrics
from napari_cervix.slide.slide import Slide


def list_run_warnings(slide: Slide, card: ModelCard, quality: QualityMetrics | None, plane_count: int) -> list[str]:
    """Return the warnings for screening ``plane_count`` planes of ``slide``, of ``quality``, with model ``card``."""
    warnings = list(card.warnings)
    if slide.overridden_mpp is not None:
        warnings.append(
            f"Screened at {slide.mpp:g} µm per pixel, in place of the slide's own {slide.overridden_mpp:.4g}."
        )
    if slide.is_synthetic:
        warnings.append("This slide is synthetic. It was drawn by a program, and shows no patient's cells.")
    if card.training_data.is_synthetic:
        warnings.append("The model was trained on synthetic cells. Its scores say nothing about real ones.")
    if _is_in_training_data(slide, card):
        warnings.append("The model was trained on this slide, so it performs better here than on others.")
    if quality and quality.is_out_of_distribution:
        subject = "The slide's cells are" if card.second_stage else "The slide's stain is"
        warnings.append(f"{subject} unlike the model's training data, so the model may miss cells.")
    if quality and quality.is_unfocused:
        warnings.append(
            f"{quality.out_of_focus_fraction:.0%} of the area with cells is out of focus, where cells may be missed."
        )
    if plane_count < len(slide.planes):
        warnings.append(f"Only the default one of {len(slide.planes)} focal planes was screened.")
    return warnings


def _is_in_training_data(slide: Slide, card: ModelCard) -> bool:
    """Return whether the model was trained on ``slide``, or on another scan of the same physical slide."""
    scan_ids = {slide.id}
    with suppress(CervixError):
        if card.training_data.slide_ids and slide.work_directory.find_path():
            scan_ids = Document(slide).same_slide_ids
    return not scan_ids.isdisjoint(card.training_data.slide_ids)
