"""The Ink tab: transfer pen marks to the clean scan, compare the two scans, and visit the regions."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtWidgets import QFileDialog, QLabel, QSizePolicy, QWidget

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.annotations.document import Document
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.base_tab import BaseTab
from napari_cervix.gui.ink.comparison_panel import ComparisonPanel
from napari_cervix.gui.ink.landmark_dialog import LandmarkDialog
from napari_cervix.gui.ink.region_panel import RegionPanel
from napari_cervix.gui.ink.scan_comparison import ComparisonMode, ScanComparison
from napari_cervix.gui.ink.scan_jobs import (
    ScanPair,
    ScanReference,
    crop_regions,
    detect_ink,
    map_annotations,
    read_thumbnails,
)
from napari_cervix.gui.state.settings import INK_SECTION
from napari_cervix.gui.widgets.controls import create_button, create_label
from napari_cervix.gui.widgets.file_inputs import choose_slide_path
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.layouts import create_row
from napari_cervix.gui.widgets.options_form import OptionsForm
from napari_cervix.ink.options import InkOptions
from napari_cervix.ink.outputs import save_ink_results
from napari_cervix.ink.pipeline import InkDetectionResult
from napari_cervix.io.paths import find_unique_path
from napari_cervix.registration.scan_pairs import add_transferred_annotations
from napari_cervix.slide.slide import Slide
from napari_cervix.slide.thumbnail import Thumbnail

INTRODUCTION = (
    "If the slide was marked with a pen, add its other scan. Each pen mark becomes a region to visit on the clean one."
)


class InkTab(BaseTab):
    """Starts the ink jobs, and holds the comparison and region panels."""

    def __init__(self, context: AppContext, scan_comparison: ScanComparison) -> None:
        super().__init__(context)
        self._slide_state = context.slide_state
        self._comparison = scan_comparison
        self._pending_pair: ScanPair | None = None
        """The scans that the user last selected, until they are aligned."""
        self.description_label = create_label()
        self.options_form = OptionsForm(InkOptions, INK_SECTION)
        self._create_job_controls()
        self.comparison_panel = ComparisonPanel(scan_comparison)
        self.region_panel = RegionPanel(context, lambda: self.options_form.get_options().field_um, self.crop_button)
        self._copy_panel = QWidget()
        self._copy_panel.setLayout(create_row(QLabel("Annotations"), self.copy_to_button, self.copy_from_button))
        self.set_content(
            self.description_label,
            create_row(self.add_inked_button, self.add_clean_button),
            self.detect_button,
            create_row(self.realign_button, self.landmarks_button),
            self.job_panel,
            self.comparison_panel,
            self.region_panel,
            self._copy_panel,
            self.options_form,
            None,
        )
        # Otherwise the region table would take the space that the expanded options need.
        self.options_form.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.widget().layout().setStretchFactor(self.region_panel, 1)
        self.subscribe(self._on_slide_opened, context.slide_state.opened)
        self.subscribe(self._update_controls, context.regions.changed)
        scan_comparison.changed.connect(self._update_controls)
        self.job_panel.busy_changed.connect(self._update_controls)
        self._update_controls()

    def hideEvent(self, event: Any) -> None:
        # Cells are assessed in the other tabs, and the paired scan would tint them.
        if not event.spontaneous() and self.window().isVisible():
            self._comparison.set_mode(ComparisonMode.OFF)

    def _create_job_controls(self) -> None:
        self.add_inked_button = create_button(
            "Add inked scan…", "The open slide is the clean scan", partial(self._add_scan, is_inked=True)
        )
        self.add_clean_button = create_button(
            "Add clean scan…", "The open slide is the inked scan", partial(self._add_scan, is_inked=False)
        )
        self.detect_button = create_button(
            "Find marks on this scan alone", "For an inked slide with no clean scan", self._detect_ink_on_open_slide
        )
        self.realign_button = create_button(
            "Align again", "Your changes to the regions are kept", lambda: self._align_scans(self._get_scan_pair())
        )
        self.landmarks_button = create_button(
            "Match 3 points…", "Align manually, if automatic alignment fails", self._pick_landmarks
        )
        self.crop_button = create_button("Crop…", "Save an image of each region, at the crop scale", self._crop_regions)
        self.copy_to_button = create_button(
            "Copy to other",
            "Copy this scan's annotations to the other",
            partial(self._copy_annotations, is_target_open=False),
        )
        self.copy_from_button = create_button(
            "Copy here", "Copy the other scan's annotations here", partial(self._copy_annotations, is_target_open=True)
        )
        self.job_panel = JobPanel(
            self.add_inked_button,
            self.add_clean_button,
            self.detect_button,
            self.realign_button,
            self.landmarks_button,
            self.crop_button,
            self.copy_to_button,
            self.copy_from_button,
        )

    def _get_document(self, slide: Slide) -> Document:
        """Return the window's document if it belongs to ``slide``, so that a change can be seen and undone."""
        document = self._slide_state.document
        if document is not None and document.slide.id == slide.id:
            return document
        return Document(slide)

    def _get_open_scan(self) -> ScanReference:
        return ScanReference.from_slide(self._slide_state.require_slide())

    def _locate_other_scan(self) -> ScanReference:
        paired_scan = self._comparison.paired_scan
        assert paired_scan is not None
        with paired_scan.open_slide(self._slide_state.require_slide()) as other_slide:
            return ScanReference.from_slide(other_slide)

    def _get_scan_pair(self) -> ScanPair:
        if self._pending_pair is not None:
            return self._pending_pair
        paired_scan = self._comparison.paired_scan
        assert paired_scan is not None
        return ScanPair.from_scans(self._get_open_scan(), self._locate_other_scan(), paired_scan.is_inked)

    def _add_scan(self, is_inked: bool) -> None:
        title = f"The {'inked' if is_inked else 'clean'} scan of this slide"
        path = choose_slide_path(self, title, self._slide_state.require_slide())
        if path is not None:
            self._pending_pair = ScanPair.from_scans(self._get_open_scan(), ScanReference(path), is_inked)
            self._update_controls()
            self._align_scans(self._pending_pair)

    def _align_scans(self, pair: ScanPair, landmarks: np.ndarray | None = None) -> None:
        job = detect_ink(pair.inked, pair.clean, self.options_form.get_options(), landmarks)
        self.job_panel.start_job(job, self._save_result)

    def _detect_ink_on_open_slide(self) -> None:
        job = detect_ink(self._get_open_scan(), None, self.options_form.get_options(), None)
        self.job_panel.start_job(job, self._save_result)

    def _save_result(self, result: InkDetectionResult) -> str:
        open_slide = self._slide_state.slide
        if result.clean_slide and open_slide and open_slide.id == result.inked_slide.id:
            self.context.open_slide(ScanReference.from_slide(result.clean_slide).open_slide())
        document = self._get_document(result.target_slide)
        save_ink_results(result, document)
        if document is not self._slide_state.document:
            return f"The regions are saved with {result.target_slide.path.name}."
        self._pending_pair = None
        self._comparison.close_paired_slide()
        self._comparison.set_mode(ComparisonMode.BLEND if result.clean_slide else ComparisonMode.OFF)
        return f"{result.format_counts()} {result.format_warning()}".strip()

    def _pick_landmarks(self) -> None:
        pair = self._get_scan_pair()

        def show_dialog(thumbnails: tuple[Thumbnail, Thumbnail]) -> str:
            LandmarkDialog(self, *thumbnails, partial(self._align_scans, pair)).open()
            return ""

        self.job_panel.start_job(read_thumbnails(pair), show_dialog)

    def _copy_annotations(self, is_target_open: bool) -> None:
        paired_scan = self._comparison.paired_scan
        assert paired_scan is not None
        other_to_open = np.array(paired_scan.matrix)
        if is_target_open:
            job = map_annotations(self._locate_other_scan(), self._get_open_scan(), other_to_open)
        else:
            job = map_annotations(self._get_open_scan(), self._locate_other_scan(), np.linalg.inv(other_to_open))
        self.job_panel.start_job(job, self._save_copied_annotations)

    def _save_copied_annotations(self, result: tuple[Slide, list[Annotation]]) -> str:
        target_slide, annotations = result
        return add_transferred_annotations(self._get_document(target_slide), annotations).format_summary()

    def _crop_regions(self) -> None:
        scan = self._get_open_scan()
        crop_mpp = self.options_form.get_options().crop_mpp
        parent_directory = QFileDialog.getExistingDirectory(
            self, "Where to make a folder of crops", str(scan.path.parent)
        )
        if parent_directory:
            output_directory = find_unique_path(Path(parent_directory) / "regions")
            self.job_panel.start_job(
                crop_regions(scan, self.context.regions.regions, crop_mpp, output_directory),
                lambda count: f"Regions cropped to the folder {output_directory.name}: {count}.",
            )

    def _on_slide_opened(self) -> None:
        self._pending_pair = None
        if not self.job_panel.is_busy:
            self.job_panel.status_label.clear()
        self._update_controls()

    def _format_description(self) -> str:
        if self._slide_state.document is None:
            return "Open a slide first."
        paired_scan = self._comparison.paired_scan
        if paired_scan is None:
            return INTRODUCTION
        role = "Inked scan" if paired_scan.is_inked else "Clean scan, which has the regions"
        return f"{role}: {paired_scan.filename}\n{paired_scan.description}"

    def _update_controls(self) -> None:
        document = self._slide_state.document
        is_paired = self._comparison.paired_scan is not None
        can_align = is_paired or self._pending_pair is not None
        has_regions = bool(self.context.regions.regions)
        has_history = document is not None and (document.can_undo or document.can_redo)
        self.widget().setEnabled(document is not None)
        self.description_label.setText(self._format_description())
        self.detect_button.setVisible(not is_paired)
        self.realign_button.setVisible(can_align)
        self.landmarks_button.setVisible(can_align)
        self.comparison_panel.setVisible(is_paired)
        self._copy_panel.setVisible(is_paired)
        self.region_panel.setVisible(is_paired or has_regions or has_history)
        self.crop_button.setEnabled(has_regions and not self.job_panel.is_busy)
