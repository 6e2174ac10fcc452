"""The base class of the workbench's tabs."""

from collections.abc import Callable

from psygnal import SignalInstance
from qtpy.QtWidgets import QFrame, QScrollArea, QWidget

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.widgets.layouts import LayoutItem, create_column


class BaseTab(QScrollArea):
    """Scrolls, so that expanded options never make the window taller than a small display."""

    IS_AVAILABLE_TO_BLIND_READER = False

    def __init__(self, context: AppContext) -> None:
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame, minimumWidth=330)
        self.context = context
        self.subscribe(self._apply_blind_reading_policy, context.slide_state.opened)
        self._apply_blind_reading_policy()

    def subscribe(self, slot: Callable[..., object], *signals: SignalInstance) -> None:
        """Connect ``slot`` to ``signals`` for the lifetime of this tab. See `AppContext.subscribe`."""
        self.context.subscribe(self, slot, *signals)

    def set_content(self, *items: LayoutItem) -> None:
        """Display ``items`` in a column."""
        content = QWidget()
        content.setLayout(create_column(*items))
        content.layout().setContentsMargins(4, 6, 4, 4)
        self.setWidget(content)

    def _apply_blind_reading_policy(self) -> None:
        self.setEnabled(self.IS_AVAILABLE_TO_BLIND_READER or not self.context.slide_state.blind_reading.is_active)
