"""Blind reading by a second reader, and the review of the cells on which the readers disagree."""

from functools import partial

from qtpy.QtWidgets import QLineEdit, QWidget

from napari_cervix.annotations.agreement import Agreement, AnnotationPair, compare_readers
from napari_cervix.annotations.annotation import get_user_name
from napari_cervix.errors import CervixError
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.settings import SECOND_READER_NAME
from napari_cervix.gui.widgets.controls import create_button
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.gui.widgets.table_view import TableView
from napari_cervix.jobs.job import wrap_as_job


class SecondReaderPanel(QWidget):
    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._slide_state = context.slide_state
        self._editor = context.editor
        self._disagreements: list[AnnotationPair] = []
        self._current_index = -1
        self.name_input = QLineEdit(
            SECOND_READER_NAME.load(),
            placeholderText="Your name",
            toolTip=f"Signs your annotations while you read blind. Others made here are signed {get_user_name()}",
        )
        self.blind_button = create_button(
            "Read blind",
            "Hide the model's results and everyone else's annotations",
            self._toggle_blind_reading,
            checkable=True,
        )
        self.compare_button = create_button(
            "Compare", "End blind reading, and compare your annotations with all others", self._compare_readers
        )
        self.job_panel = JobPanel(self.compare_button, can_grow=True)
        self.table = TableView(("You", "The other reader"), lambda pair: pair.labels)
        self.table.setToolTip("The cells on which you disagree. Click one to go to it")
        self.table.item_selected.connect(lambda pair: self._visit_disagreement(self._disagreements.index(pair)))
        self.back_button = create_button("Back", "The previous disagreement", partial(self._step_disagreement, -1))
        self.next_button = create_button("Next", "The next disagreement", partial(self._step_disagreement, 1))
        self._results_widget = QWidget()
        self._results_widget.setLayout(create_column(self.table, create_row(self.back_button, self.next_button)))
        controls = create_row(self.name_input, self.blind_button, self.compare_button)
        self.setLayout(create_column(controls, self.job_panel, self._results_widget))
        context.subscribe(self, self._reset_controls, self._slide_state.opened)
        self._reset_controls()

    def _reset_controls(self) -> None:
        is_blind = self._slide_state.blind_reading.is_active
        self.blind_button.setChecked(is_blind)
        self.name_input.setEnabled(not is_blind)
        self.job_panel.status_label.clear()
        self._results_widget.hide()

    def _require_reader_name(self) -> str:
        """Return the entered name, and save it for the next session."""
        reader_name = self.name_input.text().strip()
        if not reader_name:
            raise CervixError("Type the second reader's name first.")
        SECOND_READER_NAME.save(reader_name)
        return reader_name

    def _toggle_blind_reading(self) -> None:
        if self._slide_state.blind_reading.is_active:
            self._slide_state.set_blind_reader("")
            return
        # The button stays unchecked if the name is rejected.
        self.blind_button.setChecked(False)
        reader_name = self._require_reader_name()
        if reader_name.casefold() == get_user_name().casefold():
            raise CervixError(
                f"Other annotations made here are signed {get_user_name()} too: add your surname or an initial."
            )
        self._slide_state.set_blind_reader(reader_name)

    def _compare_readers(self) -> None:
        reader_name = self._require_reader_name()
        if self._slide_state.blind_reading.is_active:
            self._slide_state.set_blind_reader("")
        document = self._slide_state.require_document()

        def show_agreement(agreement: Agreement) -> str:
            if self._slide_state.document is not document:
                return ""
            self._disagreements = agreement.disagreements
            self._current_index = -1
            self.table.set_items(self._disagreements)
            self._results_widget.setVisible(bool(self._disagreements))
            return agreement.format_summary()

        job = wrap_as_job("Comparing", partial(compare_readers, document.slide, list(document), reader_name))
        self.job_panel.start_job(job, show_agreement)

    def _step_disagreement(self, offset: int) -> None:
        self._visit_disagreement(self._current_index + offset)

    def _visit_disagreement(self, index: int) -> None:
        self._current_index = min(max(index, 0), len(self._disagreements) - 1)
        pair = self._disagreements[self._current_index]
        self.table.highlight_item(pair)
        self._editor.visit_annotation(pair.annotation)
