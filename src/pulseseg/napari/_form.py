"""A field for each option of a library function, so that names and defaults cannot drift."""

import ast
import inspect
from collections.abc import Callable
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, Container, LineEdit

# What the layer supplies, and what cannot be typed.
_HIDDEN = ("mask", "spacing", "channel_axis", "kernel", "labels", "neuron")
_CHOICES = {"polarity": ("auto", "bright", "dark"), "method": ("waves", "oscillators")}


def _field(name: str, default: Any) -> Any:
    if name in _CHOICES:
        return ComboBox(name=name, value=default, choices=_CHOICES[name])
    if isinstance(default, bool):
        return CheckBox(name=name, value=default)
    field = LineEdit(name=name)
    field.native.setPlaceholderText("auto" if default is None else str(default))
    return field


def _value(field: Any) -> Any:
    if not isinstance(field, LineEdit):
        return field.value
    try:
        return ast.literal_eval(field.value.strip())
    except ValueError, SyntaxError:
        raise ValueError(f"{field.name} must be a number, not {field.value!r}") from None


class OptionsForm(Container):
    def show_options_of(self, function: Callable[..., Any]) -> None:
        self.clear()
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is parameter.KEYWORD_ONLY and name not in _HIDDEN:
                self.append(_field(name, parameter.default))

    def given(self) -> dict[str, Any]:
        """The options, less those left blank."""
        return {field.name: _value(field) for field in self if str(field.value).strip()}
