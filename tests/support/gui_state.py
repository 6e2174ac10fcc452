"""The window's state objects, without a window."""

from dataclasses import dataclass

from napari_cervix.gui.state.editor_state import EditorState
from napari_cervix.gui.state.field_navigation import FieldNavigator
from napari_cervix.gui.state.notifier import Notifier
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.view_state import ViewState


@dataclass
class FakeCamera:
    """It emits no signal: a test emits ``view.idle`` itself."""

    zoom: float = 1.0
    center: tuple[float, float] = (0.0, 0.0)
    canvas_size: tuple[int, int] = (800, 600)


class ImmediateTaskRunner:
    """A `TaskRunner` that runs each task on the calling thread."""

    is_busy = False

    def submit_task(self, task, on_result):
        on_result(task())

    def cancel_pending_task(self):
        """No task is ever pending."""


@dataclass
class WindowState:
    notifier: Notifier
    slide_state: SlideState
    view: ViewState
    editor: EditorState
    field_navigator: FieldNavigator
    messages: list[str]
    errors: list[Exception]


def create_state():
    """Return connected state objects with no slide open. ``messages`` and ``errors`` record the notifier's signals."""
    messages = []
    errors = []
    notifier = Notifier()
    notifier.info_posted.connect(lambda message: messages.append(message))
    notifier.error_raised.connect(lambda error: errors.append(error))
    slide_state = SlideState(notifier)
    view = ViewState(slide_state, FakeCamera())
    editor = EditorState(slide_state, view, notifier)
    field_navigator = FieldNavigator(slide_state, view, editor, notifier)
    return WindowState(notifier, slide_state, view, editor, field_navigator, messages, errors)
