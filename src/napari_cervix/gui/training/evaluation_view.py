"""An evaluation in the window: metrics, confusion matrix, curves, slides and misclassifications."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from qtpy.QtCore import QSize
from qtpy.QtGui import QIcon, QPixmap
from qtpy.QtWidgets import QHeaderView, QListView, QListWidget, QListWidgetItem, QWidget

from napari_cervix.errors import CervixError
from napari_cervix.evaluation.outputs import (
    MISCLASSIFICATIONS_FILENAME,
    THUMBNAIL_SIZE_PX,
    read_evaluation,
    read_id_index,
)
from napari_cervix.evaluation.results import (
    ClassifierEvaluation,
    Comparison,
    Evaluation,
    Misclassification,
    ScreenerEvaluation,
)
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.state.review_state import REVIEW_MAGNIFICATION
from napari_cervix.gui.training.metric_tables import (
    TableText,
    format_confusion_table,
    format_metric_table,
    format_model_table,
    format_slide_level_metrics,
    format_slide_table,
)
from napari_cervix.gui.widgets.controls import create_label, create_warning_label
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.gui.widgets.line_plot import LinePlot
from napari_cervix.gui.widgets.notifications import report_errors
from napari_cervix.gui.widgets.table_view import TableView
from napari_cervix.slide.slide import Slide

UNSCALED_IMAGE_MAGNIFICATION = 20
"""Two screen pixels to each pixel of an image that has no scale."""
HEADER_HEIGHT_PX = 32
ROW_HEIGHT_PX = 20
MAX_VISIBLE_ROWS = 7


class EvaluationView(QWidget):
    """``use_button`` is shown under the warnings, so that they are read first."""

    def __init__(self, context: AppContext, use_button: QWidget) -> None:
        super().__init__()
        self._context = context
        self._compared_models: Mapping[str, ClassifierEvaluation] = {}
        self._misclassifications: Sequence[Misclassification] = []
        self.output_directory = Path()
        self.model_directory = Path()
        """That of the displayed model: ``output_directory``, or one of its subdirectories in a comparison."""
        self.warning_label = create_warning_label()
        self.model_table = create_table("Click a model for its own evaluation")
        self.model_table.item_selected.connect(self._on_model_selected)
        self.metric_table = create_table("Metrics on the test data. An interval is a 95% bootstrap interval")
        self.confusion_table = create_table("Rows are the true classes, columns the predicted ones")
        self.slide_table = create_table("The test result of each slide")
        self.roc_plot = LinePlot("1 − specificity", "Sensitivity", "ROC")
        self.precision_recall_plot = LinePlot("Recall", "Precision", "Precision against recall")
        self.froc_plot = LinePlot("False findings per mm²", "Recall", "FROC: the abnormal cells found at each rate")
        self.misclassification_list = _create_misclassification_list()
        self.misclassification_list.itemClicked.connect(self._visit_misclassification)
        self.slide_level_label = create_label()
        self.setLayout(
            create_column(
                self.warning_label,
                use_button,
                self.model_table,
                self.metric_table,
                self.froc_plot,
                self.confusion_table,
                create_row(self.roc_plot, self.precision_recall_plot),
                self.misclassification_list,
                self.slide_level_label,
                self.slide_table,
            )
        )
        self.hide()

    def open_evaluation(self, output_directory: Path) -> None:
        """Show what a training or evaluation job wrote to ``output_directory``."""
        result = read_evaluation(output_directory)
        self.output_directory = output_directory
        self._compared_models = result.models if isinstance(result, Comparison) else {}
        self.warning_label.setText("\n".join(result.warnings))
        fill_table(self.model_table, format_model_table(self._compared_models))
        first_model_name = next(iter(self._compared_models), "")
        self._show_model(output_directory / first_model_name)
        self.show()

    def _on_model_selected(self, row: Sequence[str]) -> None:
        model_name, *_ = row
        with report_errors():
            self._show_model(self.output_directory / model_name)

    def _show_model(self, model_directory: Path) -> None:
        evaluation = read_evaluation(model_directory)
        assert not isinstance(evaluation, Comparison)
        self.model_directory = model_directory
        title = model_directory.name if self._compared_models else ""
        fill_table(self.metric_table, format_metric_table(evaluation, title))
        fill_table(self.confusion_table, format_confusion_table(evaluation))
        paths_by_id: Mapping[str, Path] = {}
        # The user may have edited the index, and the metrics are valid without it.
        with suppress(CervixError):
            paths_by_id = read_id_index(self.output_directory)
        fill_table(self.slide_table, format_slide_table(evaluation, paths_by_id))
        slide_header = self.slide_table.horizontalHeader()
        slide_header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        slide_header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.slide_level_label.setText(format_slide_level_metrics(evaluation.slide_level))
        self._show_curves(evaluation)
        self._show_misclassifications(evaluation.misclassifications, model_directory / MISCLASSIFICATIONS_FILENAME)

    def _show_curves(self, evaluation: Evaluation) -> None:
        roc = evaluation.roc
        precision_recall = evaluation.precision_recall
        if isinstance(evaluation, ClassifierEvaluation) and evaluation.binary_metrics is not None:
            roc = evaluation.binary_metrics.roc
            precision_recall = evaluation.binary_metrics.precision_recall
        compared_rocs = {name: model.roc for name, model in self._compared_models.items() if model.roc}
        _fill_plot(self.roc_plot, compared_rocs or {"": roc})
        _fill_plot(self.precision_recall_plot, {"": precision_recall})
        self.froc_plot.hide()
        if isinstance(evaluation, ScreenerEvaluation):
            axis_limit = evaluation.froc_axis_limit
            curves = {"": evaluation.clip_froc_curve(axis_limit)}
            if base_metrics := evaluation.base_model_metrics:
                curves = {"before": base_metrics.clip_froc_curve(axis_limit), "now": curves[""]}
            _fill_plot(self.froc_plot, curves, axis_limit)

    def _show_misclassifications(self, misclassifications: Sequence[Misclassification], strip_path: Path) -> None:
        """The image at ``strip_path`` holds the thumbnails of ``misclassifications``, from left to right."""
        self._misclassifications = misclassifications
        self.misclassification_list.clear()
        self.misclassification_list.setVisible(bool(misclassifications))
        strip = QPixmap(str(strip_path))
        for index, sample in enumerate(misclassifications):
            caption = f"{sample.true_label}, predicted\n{sample.predicted_label} {sample.probability:.2f}"
            thumbnail = strip.copy(index * THUMBNAIL_SIZE_PX, 0, THUMBNAIL_SIZE_PX, THUMBNAIL_SIZE_PX)
            self.misclassification_list.addItem(QListWidgetItem(QIcon(thumbnail), caption))

    def _visit_misclassification(self, item: QListWidgetItem) -> None:
        sample = self._misclassifications[self.misclassification_list.row(item)]
        slide_state = self._context.slide_state
        with report_errors():
            if slide_state.slide is None or slide_state.slide.id != sample.id:
                self._context.open_slide(Slide(self._find_source_path(sample.id)))
            slide = slide_state.slide
            if sample.xy and slide is not None and slide.id == sample.id:
                magnification = REVIEW_MAGNIFICATION if slide.mpp else UNSCALED_IMAGE_MAGNIFICATION
                self._context.view.center_on(sample.xy, magnification)

    def _find_source_path(self, source_id: str) -> Path:
        path = read_id_index(self.output_directory).get(source_id)
        if path is None:
            raise CervixError(f"The key to the misclassifications is no longer beside {self.output_directory}.")
        if not path.exists():
            raise CervixError(f"{path} has been moved, or is inside an archive.")
        return path


def create_table(tooltip: str) -> TableView:
    """Return an empty table for `fill_table`."""
    table = TableView((), tuple)
    table.setToolTip(tooltip)
    return table


def _create_misclassification_list() -> QListWidget:
    tooltip = "The most confident misclassifications. Click one to see it on its slide"
    list_widget = QListWidget(toolTip=tooltip, minimumHeight=210)
    list_widget.setViewMode(QListView.ViewMode.IconMode)
    list_widget.setMovement(QListView.Movement.Static)
    list_widget.setResizeMode(QListView.ResizeMode.Adjust)
    list_widget.setIconSize(QSize(84, 84))
    list_widget.setStyleSheet("font-size: 8pt")
    return list_widget


def fill_table(table: TableView, text: TableText) -> None:
    """Show ``text`` in ``table`` at the height of its rows, or hide the table if there are none."""
    table.set_items(text.rows, text.header)
    table.setVisible(bool(text.rows))
    table.setFixedHeight(HEADER_HEIGHT_PX + ROW_HEIGHT_PX * min(len(text.rows), MAX_VISIBLE_ROWS))


def _fill_plot(plot: LinePlot, curves: Mapping[str, Sequence[Sequence[float]] | None], max_x: float = 1) -> None:
    plot.set_curves({name: curve for name, curve in curves.items() if curve}, (max_x, 1))
    plot.setVisible(bool(plot.curves))
