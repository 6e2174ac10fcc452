"""Opens the sign-out dialog on request, and the workbench's button that requests it."""

from functools import cached_property

from qtpy.QtCore import QObject
from qtpy.QtWidgets import QPushButton

from napari_cervix.gui.app_context import AppContext
from napari_cervix.gui.sign_out.dialog import SignOutDialog
from napari_cervix.gui.widgets.controls import create_button


class SignOutController(QObject):
    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window)
        self._context = context
        context.subscribe(self, self._show_dialog, context.workflow.sign_out_requested)

    @cached_property
    def dialog(self) -> SignOutDialog:
        """Built on first use, so that it does not delay the window."""
        return SignOutDialog(self._context)

    def _show_dialog(self) -> None:
        self.dialog.show_case()


def create_sign_out_button(context: AppContext) -> QPushButton:
    """Return a button that is enabled while a document is open, in blind reading too."""
    tooltip = "Record your Bethesda interpretation, and save the report"
    button = create_button("Sign out…", tooltip, context.workflow.sign_out_requested.emit)

    def update_button() -> None:
        button.setEnabled(context.slide_state.document is not None)

    context.subscribe(button, update_button, context.slide_state.opened)
    update_button()
    return button
