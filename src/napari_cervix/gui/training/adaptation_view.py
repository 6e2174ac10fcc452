"""An adapted screener in the window: its results before and after, and the choice of its threshold."""

from qtpy.QtWidgets import QComboBox, QWidget

from napari_cervix.evaluation.adaptation_results import THRESHOLD_SOURCE_TEXTS, ThresholdChoice
from napari_cervix.gui.training.evaluation_view import create_table, fill_table
from napari_cervix.gui.training.metric_tables import TableText
from napari_cervix.gui.widgets.controls import create_label, create_warning_label
from napari_cervix.gui.widgets.layouts import create_column
from napari_cervix.models.directory import Model
from napari_cervix.training.adaptation.output import apply_threshold_choice, get_adaptation_evaluation


class AdaptationView(QWidget):
    """``use_button`` is shown last, so that the warnings and a threshold's loss are read first."""

    def __init__(self, use_button: QWidget) -> None:
        super().__init__()
        self.warning_label = create_warning_label()
        self.metric_table = create_table(
            "Each decision is scored by a model that was adapted without it. Old findings are the cells that the "
            "model flagged in its own training data"
        )
        self.threshold_selector = QComboBox(toolTip="A higher threshold gives fewer false findings, and misses more")
        self.threshold_selector.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.threshold_selector.currentIndexChanged.connect(self._show_choice)
        self.loss_label = create_warning_label()
        self.negative_slide_label = create_label(small=True)
        self.setLayout(
            create_column(
                self.warning_label,
                self.metric_table,
                self.threshold_selector,
                self.loss_label,
                self.negative_slide_label,
                use_button,
            )
        )
        self.hide()

    def open_model(self, model: Model) -> None:
        """Show the evaluation of the adapted screener ``model``."""
        self._model = model
        evaluation = get_adaptation_evaluation(model)
        self._evaluation = evaluation
        self.warning_label.setText("\n".join(evaluation.warnings))
        self.threshold_selector.clear()
        for choice in evaluation.threshold_choices:
            self.threshold_selector.addItem(
                f"Threshold {choice.metrics.threshold:.4g}, {THRESHOLD_SOURCE_TEXTS[choice.source]}"
            )
        self.threshold_selector.setEnabled(len(evaluation.threshold_choices) > 1)
        if evaluation.negative_slide_count:
            text = f"Negative slides: {evaluation.negative_slide_count:,}. Reports will compare each slide with them."
        else:
            text = "Mark some slides negative to get a suggested threshold, and a comparison with them in each report."
        self.negative_slide_label.setText(text)
        self._show_choice()
        self.show()

    def save_threshold(self) -> Model:
        """Give the displayed model the selected threshold, and return it."""
        self._model = apply_threshold_choice(self._model, self._get_choice())
        return self._model

    def _get_choice(self) -> ThresholdChoice:
        return self._evaluation.threshold_choices[self.threshold_selector.currentIndex()]

    def _show_choice(self) -> None:
        choice = self._get_choice()
        rows = self._evaluation.list_comparison_rows(choice)
        fill_table(self.metric_table, TableText(("Held out", "Before", "After"), rows))
        self.loss_label.setText(self._evaluation.describe_loss(choice))
