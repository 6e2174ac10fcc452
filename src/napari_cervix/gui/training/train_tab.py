"""The Train tab: adapt or fine-tune the screener, train or compare classifiers, or evaluate a model."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from qtpy.QtWidgets import QComboBox

from napari_cervix.evaluation.loss_history import LossHistory
from napari_cervix.evaluation.outputs import REPORT_FILENAME
from napari_cervix.evaluation.pipeline import run_evaluation
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.base_tab import BaseTab
from napari_cervix.gui.training.adaptation_view import AdaptationView
from napari_cervix.gui.training.evaluation_view import EvaluationView
from napari_cervix.gui.training.options_forms import create_classifier_form, create_fine_tuning_form
from napari_cervix.gui.widgets.controls import create_button, create_label, open_in_browser
from napari_cervix.gui.widgets.file_inputs import DirectoryInput, ScaleInput
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.layouts import create_row
from napari_cervix.gui.widgets.line_plot import LinePlot
from napari_cervix.gui.widgets.options_form import OptionsForm
from napari_cervix.io.paths import find_unique_path, get_sibling_path
from napari_cervix.models.directory import Model, load_model
from napari_cervix.training.options import CHECKPOINT_SUFFIX, TrainOptions
from napari_cervix.training.pipeline import TrainingResult, run_training


class Task(StrEnum):
    ADAPT = "Adapt the screener (seconds)"
    FINE_TUNE = "Fine-tune the whole screener (minutes)"
    TRAIN_CLASSIFIER = "Train a classifier"
    EVALUATE = "Evaluate a model"


TASK_DESCRIPTIONS = {
    Task.ADAPT: "It learns from your gallery decisions on every slide in the folder; one slide is enough. Slides "
    "marked negative need no annotation, and suggest a threshold.",
    Task.FINE_TUNE: "Every layer learns from the annotations of the slides in the folder. It needs many cells.",
    Task.TRAIN_CLASSIFIER: "It learns from exported patches, a folder of class folders, Herlev or CRIC.",
    Task.EVALUATE: "A classifier is scored on labelled images, and a screener on annotated slides or CRIC.",
}
SCREENER_TASKS = (Task.ADAPT, Task.FINE_TUNE)
ADAPT_BUTTON_TEXT = "Adapt to my laboratory"


class TrainTab(BaseTab):
    """Starts a training or evaluation job, and shows its loss curves and its result."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self._exported_patches_text = ""
        self._trained_model_text = ""
        self._result_directory = Path()
        self.task_selector = QComboBox(toolTip="The screener finds cells; a classifier scores images")
        self.task_selector.addItems(list(Task))
        self.description_label = create_label()
        self.data_input = DirectoryInput("Data", "The folder of slides or labelled images")
        self.extra_data_input = DirectoryInput("More data", "A second folder of data, such as Herlev's", "Optional")
        self.scale_input = ScaleInput()
        self.model_input = DirectoryInput("Model", "The model to start from or to evaluate", "The bundled screener")
        self.output_input = DirectoryInput("Save to", "A new folder for the result")
        self._options_forms = {
            Task.FINE_TUNE: create_fine_tuning_form(),
            Task.TRAIN_CLASSIFIER: create_classifier_form(),
        }
        self.start_button = create_button(
            "Train", "Saves a new model or report. The model in use stays until you choose another", self._start_job
        )
        self.report_button = create_button(
            "Open report", "The evaluation as a page to print or send", self._open_report
        )
        self.report_button.setEnabled(False)
        self.use_button = create_button(
            "Use this model", "Until you press this, the model in use stays", self._use_model
        )
        self.use_adapted_button = create_button(
            "Use this model for screening", "With the threshold selected above", self._use_adapted_model
        )
        self.adaptation_view = AdaptationView(self.use_adapted_button)
        self.job_panel = JobPanel(self.start_button, self.task_selector, can_grow=True)
        self.evaluation_view = EvaluationView(context, self.use_button)
        self.loss_plot = LinePlot(
            "Epoch", "Loss", "Lower is better. The weights with the lowest validation loss are kept"
        )
        self.set_content(
            self.task_selector,
            self.description_label,
            self.data_input,
            self.extra_data_input,
            self.scale_input,
            self.model_input,
            self.output_input,
            *self._options_forms.values(),
            create_row(self.start_button, self.report_button),
            self.job_panel,
            self.adaptation_view,
            self.evaluation_view,
            self.loss_plot,
            None,
        )
        self.loss_plot.hide()
        self.subscribe(self._use_exported_patches, context.workflow.patches_exported)
        self.subscribe(self._on_slide_opened, context.slide_state.opened)
        self.task_selector.currentTextChanged.connect(self._reset_inputs)
        self.data_input.line_edit.textChanged.connect(self._set_default_output_directory)
        self.output_input.line_edit.textChanged.connect(self._update_start_button)
        self._reset_inputs()

    @property
    def task(self) -> Task:
        """The selected task."""
        return Task(self.task_selector.currentText())

    @property
    def options_form(self) -> OptionsForm[TrainOptions]:
        """The form of the selected task. Adaptation and evaluation have none."""
        return self._options_forms[self.task]

    def _use_exported_patches(self, patch_directory: Path) -> None:
        self._exported_patches_text = str(patch_directory)
        self.task_selector.setCurrentText(Task.TRAIN_CLASSIFIER)
        self._reset_inputs()

    def _on_slide_opened(self) -> None:
        if self.task in SCREENER_TASKS:
            self._reset_inputs()

    def _reset_inputs(self) -> None:
        """Show the selected task's inputs, filled with their defaults."""
        task = self.task
        self.description_label.setText(TASK_DESCRIPTIONS[task])
        for form_task, form in self._options_forms.items():
            form.setVisible(form_task is task)
        self.model_input.setVisible(task is not Task.TRAIN_CLASSIFIER)
        self.extra_data_input.setVisible(task is Task.TRAIN_CLASSIFIER)
        self.scale_input.setVisible(task not in SCREENER_TASKS)
        self.model_input.line_edit.setText(self._trained_model_text if task is Task.EVALUATE else "")
        self.data_input.line_edit.setText(self._get_default_data_text())
        self._set_default_output_directory()

    def _get_default_data_text(self) -> str:
        if self.task not in SCREENER_TASKS:
            return self._exported_patches_text
        slide = self.context.slide_state.slide
        return "" if slide is None else str(slide.path.absolute().parent)

    def _set_default_output_directory(self) -> None:
        if self.data_input.line_edit.text().strip():
            data_directory = self.data_input.get_directory().absolute()
            output_directory = {
                Task.ADAPT: data_directory / "adapted-screener",
                Task.FINE_TUNE: data_directory / "screener",
                Task.TRAIN_CLASSIFIER: data_directory.parent / "model",
                Task.EVALUATE: data_directory.parent / "evaluation",
            }[self.task]
            if not _has_checkpoint(output_directory):
                output_directory = find_unique_path(output_directory)
            self.output_input.set_directory(output_directory)
        self._update_start_button()

    def _update_start_button(self) -> None:
        if self.task is Task.EVALUATE:
            self.start_button.setText("Evaluate")
        elif self.task is Task.ADAPT:
            self.start_button.setText(ADAPT_BUTTON_TEXT)
        elif self.output_input.line_edit.text().strip() and _has_checkpoint(self.output_input.get_directory()):
            self.start_button.setText("Resume")
        else:
            self.start_button.setText("Train")

    def _start_job(self) -> None:
        output_directory = self.output_input.get_directory()
        data_paths = [self.data_input.get_directory()]
        mpp = self.scale_input.get_mpp()
        if self.task is Task.EVALUATE:
            evaluation_job = run_evaluation(self.model_input.load_model(), data_paths, output_directory, mpp)
            self.job_panel.start_job(evaluation_job, lambda _evaluation: self._show_result(output_directory))
        elif self.task is Task.ADAPT:
            options = TrainOptions(kind="screener", method="head")
            job = run_training(data_paths, output_directory, options, self.model_input.load_model())
            self.job_panel.start_job(job, self._on_adaptation_finished)
        elif self.task is Task.FINE_TUNE:
            options = replace(self.options_form.get_options(), kind="screener", method="full")
            job = run_training(data_paths, output_directory, options, self.model_input.load_model())
            self.job_panel.start_job(job, self._on_training_finished, self._show_loss_history)
        else:
            if self.extra_data_input.line_edit.text().strip():
                data_paths.append(self.extra_data_input.get_directory())
            job = run_training(data_paths, output_directory, self.options_form.get_options(), mpp=mpp)
            self.job_panel.start_job(job, self._on_training_finished, self._show_loss_history)
        self.adaptation_view.hide()
        self.evaluation_view.hide()
        self.loss_plot.hide()

    def _show_loss_history(self, history: LossHistory) -> None:
        curves = {"training": history.training, "validation": history.validation}
        self.loss_plot.set_curves(curves, (history.epoch_count, history.max_loss))
        self.loss_plot.show()

    def _on_adaptation_finished(self, result: TrainingResult) -> str:
        self._trained_model_text = str(result.model.directory)
        self.adaptation_view.open_model(result.model)
        return f"{self._record_result(result.output_directory)} It is not in use until you choose it."

    def _on_training_finished(self, result: TrainingResult) -> str:
        self._trained_model_text = str(result.model.directory)
        saved_message = self._show_result(result.output_directory, is_resumable=result.is_cancelled)
        purpose = "grading" if result.model.card.preprocessing.is_single_cell else "screening"
        self.use_button.setText(f"Use this model for {purpose}")
        self.use_button.show()
        if result.is_cancelled:
            next_step = "Resume continues from here."
        else:
            next_step = "To use it, press the button under any warnings."
        return " ".join([saved_message, next_step, *result.device_warnings])

    def _show_result(self, output_directory: Path, is_resumable: bool = False) -> str:
        self.use_button.hide()
        self.evaluation_view.open_evaluation(output_directory)
        return self._record_result(output_directory, is_resumable)

    def _record_result(self, output_directory: Path, is_resumable: bool = False) -> str:
        self._result_directory = output_directory
        self.report_button.setEnabled(True)
        self.output_input.set_directory(output_directory if is_resumable else find_unique_path(output_directory))
        self._update_start_button()
        return f"Saved as {output_directory.name}."

    def _use_model(self) -> None:
        self._select_model(load_model(self.evaluation_view.model_directory))

    def _use_adapted_model(self) -> None:
        self._select_model(self.adaptation_view.save_threshold())

    def _select_model(self, model: Model) -> None:
        is_single_cell_model = model.card.preprocessing.is_single_cell
        self.context.workflow.model_selected.emit(model.directory, is_single_cell_model)
        tab_name = "Cells" if is_single_cell_model else "Screen"
        self.job_panel.status_label.setText(f"The {tab_name} tab now uses {model.directory.name}.")

    def _open_report(self) -> None:
        open_in_browser(self._result_directory / REPORT_FILENAME)


def _has_checkpoint(output_directory: Path) -> bool:
    # The file system's root has no name, and so no sibling.
    output_directory = output_directory.absolute()
    return bool(output_directory.name) and get_sibling_path(output_directory, CHECKPOINT_SUFFIX).is_dir()
