"""The View tab: opening a slide, setting its scale, and navigating it."""

from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QLineEdit, QWidget

from napari_cervix.demo.workflow import get_default_demo_directory, prepare_demo_slide
from napari_cervix.errors import CervixError
from napari_cervix.gui.annotation.second_reader_panel import SecondReaderPanel
from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.base_tab import BaseTab
from napari_cervix.gui.state.keymap import HELP_KEY
from napari_cervix.gui.state.settings import load_recent_slides
from napari_cervix.gui.viewer.keyboard_focus import release_text_focus
from napari_cervix.gui.viewing.navigator import Navigator
from napari_cervix.gui.viewing.view_tools_panel import ViewToolsPanel
from napari_cervix.gui.widgets.controls import create_button, create_collapsible, create_label
from napari_cervix.gui.widgets.file_inputs import choose_slide_path
from napari_cervix.gui.widgets.job_panel import JobPanel
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.gui.widgets.notifications import report_errors
from napari_cervix.slide.slide import Slide

WELCOME_TEXT = """Drop a slide on this window, or press Open slide. For a whole folder, use the Slides tab.

1. View: go through it field by field.
2. Ink: turn pen marks into regions to visit.
3. Screen: get a heatmap, and a gallery of the most suspicious cells.
4. Annotate: label the abnormal cells. Every edit is saved at once.
5. Patches: export labelled patches from your annotations.
6. Train: adapt the screener to your laboratory, or train a classifier.

For research use. It ranks cells for you to judge, and never calls a slide negative."""
MISSING_SCALE_TEXT = (
    "This image states no scale. How many µm is one pixel? Magnification, patches and screening need it."
)


class ViewTab(BaseTab):
    IS_AVAILABLE_TO_BLIND_READER = True

    def __init__(self, context: AppContext, has_navigator: bool) -> None:
        super().__init__(context)
        self.description_label = create_label()
        self.scale_input = QLineEdit(placeholderText="µm per pixel", toolTip="The size of one pixel, such as 0.25")
        self.scale_button = create_button("Set scale", "The scale is saved with this image", self._save_scale)
        self.scale_input.returnPressed.connect(self.scale_button.click)
        self._scale_row = QWidget()
        self._scale_row.setLayout(create_row(self.scale_input, self.scale_button))
        self.tools_panel = ViewToolsPanel(context)

        self.open_button = create_button(
            "Open slide…", "NDPI, another scanner's format, or a plain image", self._browse_for_slide
        )
        self.demo_button = create_button("Try a synthetic slide", "Generate a slide to practise on", self._open_demo)
        keys_button = create_button(f"Keys ({HELP_KEY})", "List every key", context.shortcuts_dialog.show)
        self.recent_selector = QComboBox(placeholderText="Recent slides", toolTip="Open a recently used slide")
        self.recent_selector.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.recent_selector.activated.connect(self._open_recent_slide)
        self.job_panel = JobPanel(self.demo_button)
        self.second_reader_panel = SecondReaderPanel(context)

        self.set_content(
            self.description_label,
            self._scale_row,
            self.tools_panel,
            create_row(self.open_button, self.demo_button, keys_button),
            self.recent_selector,
            self.job_panel,
            create_collapsible("Second reading", create_column(self.second_reader_panel)),
            None,
        )
        if has_navigator:
            self.widget().layout().insertWidget(0, Navigator(context))
        self.subscribe(self._update_controls, context.slide_state.opened)
        self._update_controls()

    def _update_controls(self) -> None:
        slide = self.context.slide_state.slide
        self.description_label.setText(self._describe_slide())
        self._scale_row.setVisible(slide is not None and slide.accepts_saved_mpp)
        self.scale_input.setText(f"{slide.mpp:g}" if slide is not None and slide.mpp else "")
        self.tools_panel.setVisible(slide is not None)
        self.demo_button.setVisible(slide is None)
        self.recent_selector.clear()
        for index, path in enumerate(load_recent_slides()):
            self.recent_selector.addItem(path.name, path)
            self.recent_selector.setItemData(index, str(path), Qt.ItemDataRole.ToolTipRole)
        self.recent_selector.setVisible(self.recent_selector.count() > 0)

    def _describe_slide(self) -> str:
        slide_state = self.context.slide_state
        slide = slide_state.slide
        if slide is None:
            return WELCOME_TEXT
        if slide.mpp is None:
            return MISSING_SCALE_TEXT
        width_mm = slide.width * slide.mpp / 1000
        height_mm = slide.height * slide.mpp / 1000
        description = f"{width_mm:.1f} × {height_mm:.1f} mm at {slide.mpp:.3f} µm/px."
        document = slide_state.document
        if document is not None and slide_state.blind_reading.shows_case_data and document.diagnosis:
            description += f" Diagnosis in the case list: {document.diagnosis}"
        return description

    def _browse_for_slide(self) -> None:
        path = choose_slide_path(self, "Open a slide", self.context.slide_state.slide)
        if path is not None:
            self.context.open_slide(Slide(path))

    def _open_recent_slide(self, index: int) -> None:
        path = self.recent_selector.itemData(index)
        self.recent_selector.setCurrentIndex(-1)
        release_text_focus()
        with report_errors():
            self.context.open_slide(Slide(path))

    def _open_demo(self) -> None:
        def open_generated_slide(path: Path) -> str:
            self.context.open_slide(Slide(path))
            return ""

        self.job_panel.start_job(prepare_demo_slide(get_default_demo_directory()), open_generated_slide)

    def _save_scale(self) -> None:
        text = self.scale_input.text()
        try:
            mpp = float(text.replace(",", "."))
        except ValueError:
            raise CervixError(f"'{text}' is not a number of µm per pixel, such as 0.25.") from None
        slide = Slide(self.context.slide_state.require_slide().path, mpp)
        slide.work_directory.save_mpp(mpp)
        self.context.open_slide(slide)
