"""The inputs for the elements of a Bethesda 2014 result."""

from collections.abc import Collection, Mapping

from qtpy.QtCore import Signal
from qtpy.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QGridLayout,
    QLabel,
    QLineEdit,
    QRadioButton,
    QTextEdit,
    QWidget,
)

from napari_cervix.annotations import bethesda
from napari_cervix.annotations.bethesda import BethesdaResult
from napari_cervix.gui.widgets.layouts import SPACING_PX, create_column, create_row

COLUMN_SPACING_PX = 18
COMMENT_HEIGHT_PX = 90
CHOICE_MIN_LENGTH = 20


class ChoiceBox(QComboBox):
    """Offers the values of ``table``, after an entry with ``empty_text`` whose key is ""."""

    def __init__(self, empty_text: str, table: Mapping[str, str]) -> None:
        super().__init__(maxVisibleItems=len(table) + 1)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(CHOICE_MIN_LENGTH)
        for key, text in {"": empty_text, **table}.items():
            self.addItem(text, key)
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0))

    def select_key(self, key: str) -> None:
        self.setCurrentIndex(self.findData(key))

    def wheelEvent(self, event: object) -> None:
        """Do nothing, so that a stray scroll cannot change a diagnosis."""


class CheckboxGrid(QWidget):
    def __init__(self, table: Mapping[str, str]) -> None:
        super().__init__()
        self.checkboxes = {key: QCheckBox(text) for key, text in table.items()}
        layout = QGridLayout(self, spacing=SPACING_PX)
        layout.setContentsMargins(0, 0, 0, 0)
        for index, checkbox in enumerate(self.checkboxes.values()):
            layout.addWidget(checkbox, *divmod(index, 2))

    def get_keys(self) -> tuple[str, ...]:
        return tuple(key for key, checkbox in self.checkboxes.items() if checkbox.isChecked())

    def select_keys(self, keys: Collection[str]) -> None:
        for key, checkbox in self.checkboxes.items():
            checkbox.setChecked(key in keys)


class BethesdaForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.specimen_box = ChoiceBox("Not stated", bethesda.SPECIMEN_TYPES)
        self.adequacy_buttons = {key: QRadioButton(text) for key, text in bethesda.ADEQUACIES.items()}
        self.adequacy_buttons["zone-present"].setToolTip("At least 10 endocervical or metaplastic cells")
        self._adequacy_group = QButtonGroup(self)
        for button in self.adequacy_buttons.values():
            self._adequacy_group.addButton(button)
        self.reason_box = ChoiceBox("Reason, if unsatisfactory", bethesda.UNSATISFACTORY_REASONS)
        self.obscuring_grid = CheckboxGrid(bethesda.OBSCURING_FACTORS)
        self.nilm_checkbox = QCheckBox(bethesda.NILM_TEXT)
        self.squamous_box = ChoiceBox("Squamous abnormality…", bethesda.SQUAMOUS_RESULTS)
        self.glandular_box = ChoiceBox("Glandular abnormality…", bethesda.GLANDULAR_RESULTS)
        self.malignancy_checkbox = QCheckBox(bethesda.OTHER_MALIGNANCY_TEXT)
        self.endometrial_checkbox = QCheckBox(bethesda.ENDOMETRIAL_TEXT)
        self.organism_grid = CheckboxGrid(bethesda.ORGANISMS)
        self.finding_grid = CheckboxGrid(bethesda.NON_NEOPLASTIC_FINDINGS)
        self.hpv_box = ChoiceBox("HPV result…", bethesda.HPV_RESULTS)
        self.other_tests_input = QLineEdit(placeholderText="Assay, or other tests")
        self.comment_input = QTextEdit(acceptRichText=False, tabChangesFocus=True, maximumHeight=COMMENT_HEIGHT_PX)
        self._build_layout()

        for button in (*self.findChildren(QCheckBox), *self.adequacy_buttons.values()):
            button.toggled.connect(self._on_input_changed)
        for box in self.findChildren(QComboBox):
            box.currentIndexChanged.connect(self._on_input_changed)
        self.other_tests_input.textChanged.connect(self._on_input_changed)
        self.comment_input.textChanged.connect(self._on_input_changed)
        self._on_input_changed()

    def get_result(self) -> BethesdaResult:
        adequacy = next((key for key, button in self.adequacy_buttons.items() if button.isChecked()), "")
        return BethesdaResult(
            specimen_type=self.specimen_box.currentData(),
            adequacy=adequacy,
            obscuring_factors=self.obscuring_grid.get_keys(),
            unsatisfactory_reason=self.reason_box.currentData() if adequacy == "unsatisfactory" else "",
            is_nilm=self.nilm_checkbox.isChecked(),
            squamous=self.squamous_box.currentData(),
            glandular=self.glandular_box.currentData(),
            has_other_malignancy=self.malignancy_checkbox.isChecked(),
            has_endometrial_cells=self.endometrial_checkbox.isChecked(),
            organisms=self.organism_grid.get_keys(),
            non_neoplastic_findings=self.finding_grid.get_keys(),
            hpv=self.hpv_box.currentData(),
            other_tests=self.other_tests_input.text().strip(),
            comment=self.comment_input.toPlainText().strip(),
        )

    def set_result(self, result: BethesdaResult) -> None:
        self.specimen_box.select_key(result.specimen_type)
        # An exclusive group does not let its last button be unchecked.
        self._adequacy_group.setExclusive(False)
        for key, button in self.adequacy_buttons.items():
            button.setChecked(key == result.adequacy)
        self._adequacy_group.setExclusive(True)
        self.obscuring_grid.select_keys(result.obscuring_factors)
        self.reason_box.select_key(result.unsatisfactory_reason)
        self.nilm_checkbox.setChecked(result.is_nilm)
        self.squamous_box.select_key(result.squamous)
        self.glandular_box.select_key(result.glandular)
        self.malignancy_checkbox.setChecked(result.has_other_malignancy)
        self.endometrial_checkbox.setChecked(result.has_endometrial_cells)
        self.organism_grid.select_keys(result.organisms)
        self.finding_grid.select_keys(result.non_neoplastic_findings)
        self.hpv_box.select_key(result.hpv)
        self.other_tests_input.setText(result.other_tests)
        self.comment_input.setPlainText(result.comment)

    def _build_layout(self) -> None:
        specimen_column = create_column(
            create_heading("Specimen type"),
            self.specimen_box,
            create_heading("Adequacy"),
            *self.adequacy_buttons.values(),
            self.reason_box,
            create_heading("Obscured by"),
            self.obscuring_grid,
            None,
        )
        interpretation_column = create_column(
            create_heading("Interpretation"),
            self.nilm_checkbox,
            self.squamous_box,
            self.glandular_box,
            self.malignancy_checkbox,
            self.endometrial_checkbox,
            create_heading("Comment"),
            self.comment_input,
            None,
        )
        findings_column = create_column(
            create_heading("Organisms"),
            self.organism_grid,
            create_heading("Non-neoplastic findings"),
            self.finding_grid,
            create_heading("Adjunctive tests"),
            create_row(self.hpv_box, self.other_tests_input),
            None,
        )
        self.setLayout(create_row(specimen_column, interpretation_column, findings_column))
        self.layout().setSpacing(COLUMN_SPACING_PX)

    def _on_input_changed(self) -> None:
        self.reason_box.setEnabled(self.adequacy_buttons["unsatisfactory"].isChecked())
        self.changed.emit()


def create_heading(text: str) -> QLabel:
    return QLabel(text, styleSheet="font-weight: bold")
