"""A form that is generated from a job's options dataclass."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any, get_args

from magicgui.widgets import ComboBox, create_widget
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFormLayout, QHBoxLayout, QWidget

from napari_cervix.errors import CervixError
from napari_cervix.gui.state.settings import Setting, get_option_setting
from napari_cervix.gui.widgets.controls import create_collapsible
from napari_cervix.gui.widgets.layouts import create_column, create_row
from napari_cervix.gui.widgets.option_labels import TOOLTIPS, VALUE_LABELS
from napari_cervix.options import Options, OptionSpec


class OptionsForm[OptionsT: Options](QWidget):
    changed = Signal()

    def __init__(
        self,
        options_class: type[OptionsT],
        settings_section: str,
        common: Collection[str] = (),
        hidden: Collection[str] = (),
    ) -> None:
        """Show the fields of ``options_class`` named in ``common``, omit those in ``hidden``, and collapse the rest.

        Common fields other than integers persist in ``settings_section``. Collapsed fields never persist, because the
        user would not see that they differ from their defaults.
        """
        super().__init__()
        self._options_class = options_class
        self.fields: dict[str, Any] = {}
        """magicgui widgets by field name."""
        # psygnal refers to a bound method weakly, so the form owns the settings that it connects.
        self._settings: list[Setting[Any]] = []
        self._field_rows: dict[str, QHBoxLayout] = {}
        self._field_buttons: dict[str, QWidget] = {}
        common_layout = QFormLayout()
        collapsed_layout = QFormLayout()
        for spec in options_class.list_specs():
            if spec.name in hidden:
                continue
            widget = _create_option_widget(spec)
            if spec.name in common and spec.annotation is not int:
                setting = get_option_setting(settings_section, options_class, spec.name)
                with suppress(ValueError):
                    widget.value = setting.load()
                self._settings.append(setting)
                widget.changed.connect(setting.save)
            widget.changed.connect(self._on_field_changed)
            self.fields[spec.name] = widget
            label = f"{spec.label} (0: auto)" if spec.zero_is_automatic else spec.label
            layout = common_layout if spec.name in common else collapsed_layout
            self._field_rows[spec.name] = create_row(widget.native)
            layout.addRow(label, self._field_rows[spec.name])
        more_options = create_collapsible("More options", create_column(collapsed_layout))
        self.setLayout(create_column(common_layout, more_options))
        self._disable_unused_fields()

    def add_field_button(self, name: str, button: QWidget) -> None:
        """Show ``button`` to the right of the field ``name``, and enable it together with that field."""
        self._field_rows[name].addWidget(button)
        self._field_buttons[name] = button
        self._disable_unused_fields()

    def get_options(self) -> OptionsT:
        """Return the form's values, with the default in place of each disabled field's."""
        options = self._read_fields()
        defaults = {name: getattr(self._options_class, name) for name in options.find_unused_options()}
        return replace(options, **defaults)

    def _read_fields(self) -> OptionsT:
        return self._options_class(**{name: widget.value for name, widget in self.fields.items()})

    def _on_field_changed(self) -> None:
        self._disable_unused_fields()
        self.changed.emit()

    def _disable_unused_fields(self) -> None:
        # An invalid value is reported when the job starts, not while it is being typed.
        with suppress(CervixError):
            unused_options = self._read_fields().find_unused_options()
            for name, widget in self.fields.items():
                widget.enabled = name not in unused_options
            for name, button in self._field_buttons.items():
                button.setEnabled(name not in unused_options)


def _create_option_widget(spec: OptionSpec) -> Any:
    widget_options: dict[str, Any] = {"tooltip": TOOLTIPS.get(spec.public_name, spec.help)}
    if spec.bounds:
        minimum, maximum = spec.bounds
        step = _choose_float_step(minimum, maximum) if spec.annotation is float else 1
        widget_options |= {"min": minimum, "max": maximum, "step": step}
    if values := get_args(spec.annotation):
        choices = [(VALUE_LABELS[spec.public_name][value], value) for value in values]
        widget: Any = ComboBox(value=spec.default, choices=choices, **widget_options)
    else:
        widget = create_widget(spec.default, spec.annotation, options=widget_options)
    widget.native.setMinimumWidth(60)
    return widget


def _choose_float_step(minimum: float, maximum: float) -> float:
    """Return the step of a spin box, from which magicgui also derives its number of decimals."""
    if minimum:
        return minimum / 100
    return 1e-5 if maximum <= 1 else 1e-3
