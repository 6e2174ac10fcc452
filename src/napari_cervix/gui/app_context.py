"""The state, workers and viewer adapters of one window, built once and passed to every feature."""

from collections.abc import Callable

import napari
from napari.utils.notifications import show_info
from psygnal import SignalInstance
from qtpy.QtCore import QObject

from napari_cervix.gui.state.editor_state import EditorState
from napari_cervix.gui.state.field_navigation import FieldNavigator
from napari_cervix.gui.state.gallery_state import GalleryState
from napari_cervix.gui.state.notifier import Notifier
from napari_cervix.gui.state.region_state import RegionState
from napari_cervix.gui.state.review_state import ReviewState
from napari_cervix.gui.state.screening_state import ScreeningState
from napari_cervix.gui.state.slide_state import SlideState
from napari_cervix.gui.state.view_state import ViewState
from napari_cervix.gui.state.workflow_events import WorkflowEvents
from napari_cervix.gui.viewer.drop_filter import DropFilter
from napari_cervix.gui.viewer.keyboard_focus import KeyboardFocus
from napari_cervix.gui.viewer.mouse_router import MouseRouter
from napari_cervix.gui.viewer.napari_private_api import get_main_window
from napari_cervix.gui.viewer.nucleus_mask import NucleusMask
from napari_cervix.gui.viewer.overlays import Overlay
from napari_cervix.gui.viewer.shortcuts import ShortcutRegistry
from napari_cervix.gui.viewer.slide_layer import SlideLayer
from napari_cervix.gui.viewer.viewport import NapariCamera, Viewport
from napari_cervix.gui.widgets.notifications import report_error
from napari_cervix.gui.widgets.shortcuts_dialog import ShortcutsDialog
from napari_cervix.gui.workers.autosave import Autosaver
from napari_cervix.gui.workers.busy_caption import BusyCaption
from napari_cervix.gui.workers.latest_task_runner import LatestTaskRunner
from napari_cervix.gui.workers.store_poller import StorePoller
from napari_cervix.slide.slide import Slide


class AppContext:
    """Slots run in the order of connection, so the state objects built here update before any layer or widget."""

    def __init__(self, viewer: napari.Viewer) -> None:
        self.viewer = viewer
        self.window = get_main_window(viewer)
        self.notifier = Notifier()
        self.notifier.info_posted.connect(show_info)
        self.notifier.error_raised.connect(report_error)

        self.slide_state = SlideState(self.notifier)
        self.view = ViewState(self.slide_state, NapariCamera(viewer, self.slide_state))
        self.editor = EditorState(self.slide_state, self.view, self.notifier)
        self.field_navigator = FieldNavigator(self.slide_state, self.view, self.editor, self.notifier)
        self.screening = ScreeningState(self.slide_state, self.create_task_runner("Loading the run…"), self.notifier)
        self.gallery = GalleryState(self.slide_state, self.screening, self.create_task_runner(), self.notifier)
        self.review = ReviewState(self.slide_state, self.view, self.editor, self.screening, self.gallery, self.notifier)
        self.regions = RegionState(self.slide_state, self.view, self.editor, self.notifier)
        self.workflow = WorkflowEvents()

        self._viewport = Viewport(self.window, viewer, self.slide_state, self.view)
        self.slide_layer = SlideLayer(self.window, viewer, self.slide_state, self.view)
        self.nucleus_mask = NucleusMask(self.slide_state, self.view, self.create_task_runner())
        self._drop_filter = DropFilter(self.window, self.slide_layer, self.notifier)
        self.mouse = MouseRouter(viewer, self.slide_state, self.view, self.editor)
        self.keyboard_focus = KeyboardFocus(self.window, viewer, self.slide_state, self.view, self.editor, self.review)
        self.shortcuts = ShortcutRegistry(self.window, self.slide_state, self.keyboard_focus)
        self.shortcuts.refresh_on(self.editor.changed, self.review.changed)
        self.shortcuts_dialog = ShortcutsDialog(self.window)

        self._autosaver = Autosaver(self.window, self.slide_state, self.field_navigator)
        self.store_poller = StorePoller(self.window, self.slide_state, self.create_task_runner())
        self.store_poller.reachability_changed.connect(self.slide_layer.redraw_slide)

    def open_slide(self, slide: Slide) -> None:
        """Display ``slide``, and close the slide that was open."""
        self.slide_layer.add_slide(slide)

    def create_task_runner(self, busy_text: str = "") -> LatestTaskRunner:
        """Return a new task runner. The canvas shows ``busy_text``, if given, during its slow tasks."""
        task_runner = LatestTaskRunner(self.window, self.slide_state, self.notifier)
        if busy_text:
            BusyCaption(task_runner, self.view, busy_text)
        return task_runner

    def create_overlay[OverlayT: Overlay](self, overlay_class: type[OverlayT], name: str) -> OverlayT:
        """Return an ``overlay_class`` whose layer is called ``name``."""
        return overlay_class(self.viewer, self.slide_state, self.view, name)

    def subscribe(self, owner: QObject, slot: Callable[..., object], *signals: SignalInstance) -> None:
        """Call ``slot`` with the arguments of each of ``signals``, until Qt destroys ``owner``.

        An exception in ``slot`` is reported to the user, so that it cannot leave later subscribers out of date.
        """

        def call_slot(*arguments: object) -> None:
            with self.notifier.report_errors():
                slot(*arguments)

        def disconnect_slot() -> None:
            for signal in signals:
                signal.disconnect(call_slot)

        for signal in signals:
            signal.connect(call_slot)
        owner.destroyed.connect(disconnect_slot)
