"""The dialog that previews a case list before it is applied."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QHeaderView, QWidget

from napari_cervix.annotations.case_list import Case, format_case_counts
from napari_cervix.gui.widgets.controls import create_button, create_label
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.gui.widgets.table_view import TableView


class CaseListDialog(QDialog):
    """Lists the effect of each of ``cases``, and calls ``on_apply`` if the user presses Apply."""

    def __init__(self, parent: QWidget, cases: list[Case], on_apply: Callable[[], object]) -> None:
        super().__init__(parent, windowTitle="Case list")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.accepted.connect(on_apply)
        self.table = TableView(("Slide", "Patient", "Diagnosis", "Result"), _format_case_row)
        self.table.setToolTip("Rows that cannot be used come first")
        self.table.set_items(sorted(cases, key=lambda case: case.slide_path is not None))
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.horizontalHeader().setStretchLastSection(True)
        self.apply_button = create_button("Apply", "Save these with the slides", self.accept)
        self.apply_button.setEnabled(any(case.slide_path for case in cases))
        cancel_button = create_button("Cancel", "Close, and change nothing", self.reject)
        summary_label = create_label(f"{format_case_counts(cases)} Nothing is changed until you press Apply.")
        layout = create_column(summary_label, self.table, create_row(None, cancel_button, self.apply_button))
        layout.setContentsMargins(8, 8, 8, 8)
        self.setLayout(layout)
        self.resize(820, 480)


def _format_case_row(case: Case) -> tuple[str, ...]:
    return case.slide_name, case.patient_id, case.diagnosis, case.effect
