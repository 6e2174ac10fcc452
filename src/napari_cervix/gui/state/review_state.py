"""The review of the gallery's tiles: the selection, the current one, and the decision on each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from psygnal import Signal

from napari_cervix.annotations.annotation import Annotation
from napari_cervix.gui.state.editor_state import EditorState
from napari_cervix.gui.state.gallery_state import GalleryState
from napari_cervix.gui.state.notifier import Notifier
from napari_cervix.gui.state.screening_state import ScreeningState
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.tiles import find_horizontal_neighbor, find_vertical_neighbor
from napari_cervix.gui.state.tools import Tool
from napari_cervix.gui.state.view_state import ViewState
from napari_cervix.screening.decisions import create_decision, find_decision
from napari_cervix.screening.findings import Finding

REVIEW_MAGNIFICATION = 40
BENIGN_LABEL = "NILM"


@dataclass(frozen=True)
class _LastDecision:
    """What is needed to recognize an undo of the latest decision."""

    findings: list[Finding]
    previous_annotations: list[Annotation | None]


class ReviewState:
    """Label keys decide on the selection until the current finding leaves the view, or the editor is used."""

    changed = Signal()

    def __init__(
        self,
        slide_state: SlideState,
        view: ViewState,
        editor: EditorState,
        screening: ScreeningState,
        gallery: GalleryState,
        notifier: Notifier,
    ) -> None:
        self._slide_state = slide_state
        self._view = view
        self._editor = editor
        self._screening = screening
        self._gallery = gallery
        self._notifier = notifier
        self.column_count = 1
        """How many tiles the gallery has on a line."""
        self._last_decision: _LastDecision | None = None
        gallery.rows_changed.connect(self._deselect_unlisted_findings)
        editor.changed.connect(self._on_editor_changed)
        slide_state.closing.connect(self.leave)
        slide_state.edited.connect(self._select_undone_findings)
        view.idle.connect(self._on_view_idle)

    @property
    def current_finding(self) -> Finding | None:
        """The finding that was selected last, on which the view is centered."""
        return self._gallery.selected_findings[-1] if self._gallery.selected_findings else None

    @property
    def query_xy(self) -> tuple[float, float] | None:
        """The level-0 position of the current finding or the selected cell, if there are findings to compare it to."""
        if not self._screening.findings.features.size:
            return None
        if finding := self.current_finding:
            return finding.x, finding.y
        annotation = self._editor.selected_annotation
        if annotation is None or annotation.kind != "cell":
            return None
        center = annotation.anchor_geometry.centroid
        return center.x, center.y

    def select_findings(self, findings: Sequence[Finding]) -> None:
        """Select the listed ``findings``, and center the view on the last one in its focal plane."""
        if not findings:
            self.leave()
            return
        self._editor.activated.emit()
        self._editor.clear_selection()
        self._gallery.selected_findings = list(findings)
        # The heatmap would tint the cell under review.
        self._screening.set_heatmap_visible(False)
        self._view.center_on((findings[-1].x, findings[-1].y), REVIEW_MAGNIFICATION)
        self._view.reveal_plane(findings[-1].plane)
        self.changed.emit()

    def step_finding(self, offset: int) -> None:
        """Move ``offset`` tiles from the current one. Without a current one, select the first undecided finding."""
        if self.current_finding is None:
            self._resume_review()
        else:
            self.select_findings([find_horizontal_neighbor(self._gallery.findings, self.current_finding, offset)])

    def step_line(self, offset: int) -> None:
        """Move ``offset`` lines of tiles down from the current one."""
        if self.current_finding is not None:
            rows = [row.findings for row in self._gallery.rows]
            self.select_findings([find_vertical_neighbor(rows, self.current_finding, offset, self.column_count)])

    def record_decision(self, label: str) -> None:
        """Save ``label`` for all selected findings as one undo step, and select the next undecided one."""
        findings = list(self._gallery.selected_findings)
        if not findings:
            return
        listed_findings = self._gallery.findings
        following_findings = listed_findings[min(map(listed_findings.index, findings)) :]
        previous_annotations = self._find_decisions(findings)
        if not self._save_decisions(findings, label):
            return
        if next_finding := self._find_undecided_finding(following_findings):
            self.select_findings([next_finding])
        else:
            # If the findings stayed selected, one more label key would overwrite their decision.
            self.leave()
            if not self._gallery.tile_filter.is_decided:
                self._notifier.show_info("This is the end of the tiles shown. More extends a row.")
        if previous_annotations != self._find_decisions(findings):
            self._last_decision = _LastDecision(findings, previous_annotations)

    def list_remaining_findings(self) -> list[Finding]:
        """Return the findings that `label_remaining_benign` would label."""
        return [finding for finding in self._gallery.list_undecided_cells() if finding in self._gallery.viewed_findings]

    def label_remaining_benign(self) -> None:
        """Label as benign, in one undo step, the listed undecided cells whose tiles have been fully on screen."""
        findings = self.list_remaining_findings()
        if not findings or not self._save_decisions(findings, BENIGN_LABEL):
            return
        self.leave()
        if unviewed_count := len(self._gallery.list_undecided_cells()):
            self._notifier.show_info(f"Cells left undecided, as they have not been fully on screen: {unviewed_count}.")

    def show_similar_cells(self) -> None:
        """List the findings that are most similar to the cell at `query_xy`."""
        if xy := self.query_xy:
            self._gallery.show_similar_cells(xy)

    def leave(self) -> None:
        """End the review, so that label keys go to the editor again."""
        self._gallery.selected_findings = []
        self._last_decision = None
        self.changed.emit()

    def _resume_review(self) -> None:
        if self._gallery.tile_filter.is_decided:
            self.select_findings(self._gallery.findings[:1])
            return
        if self._find_undecided_finding(self._gallery.findings) is None:
            self._gallery.show_more_undecided()
        if finding := self._find_undecided_finding(self._gallery.findings):
            self.select_findings([finding])
        elif self._gallery.findings:
            self._notifier.show_info("Every finding is decided. Click a cell to change its decision.")

    def _save_decisions(self, findings: Sequence[Finding], label: str) -> bool:
        """Return whether ``label`` was saved for ``findings``. The editor reports an error."""
        document = self._slide_state.require_document()
        annotations = [create_decision(finding, label, document) for finding in findings]
        self._last_decision = None
        self._editor.apply_edit(annotations)
        return all(saved.id in document and document[saved.id].label == saved.label for saved in annotations)

    def _find_decisions(self, findings: Iterable[Finding]) -> list[Annotation | None]:
        document = self._slide_state.require_document()
        return [find_decision(finding, document) for finding in findings]

    def _find_undecided_finding(self, findings: Iterable[Finding]) -> Finding | None:
        reviewable_findings = set(self._gallery.reviewable_findings)
        for finding in findings:
            if finding in reviewable_findings and self._find_decisions([finding]) == [None]:
                return finding
        return None

    def _deselect_unlisted_findings(self) -> None:
        """A label key must not decide on a tile that is no longer shown."""
        listed_findings = set(self._gallery.findings)
        findings = [finding for finding in self._gallery.selected_findings if finding in listed_findings]
        if len(findings) < len(self._gallery.selected_findings):
            self._gallery.selected_findings = findings
            self.changed.emit()

    def _on_editor_changed(self) -> None:
        is_reviewing = self.current_finding is not None or self._last_decision is not None
        is_editing = self._editor.selected_annotation is not None or self._editor.tool != Tool.SELECT
        if is_reviewing and is_editing:
            self.leave()

    def _select_undone_findings(self) -> None:
        decision = self._last_decision
        if decision is not None and self._find_decisions(decision.findings) == decision.previous_annotations:
            self._last_decision = None
            listed_findings = self._gallery.findings
            self.select_findings([finding for finding in decision.findings if finding in listed_findings])

    def _on_view_idle(self) -> None:
        finding = self.current_finding
        if finding is None:
            return
        left, top, right, bottom = self._view.box.bounds
        if not (left < finding.x < right and top < finding.y < bottom):
            self.leave()
