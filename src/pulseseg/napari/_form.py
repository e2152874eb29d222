"""A field for each option in the catalog, so that names, defaults and help cannot drift."""

import ast
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, Container, LineEdit

from pulseseg._catalog import Option


def _field(option: Option) -> Any:
    shared: dict[str, Any] = {"name": option.name, "tooltip": option.help}
    if option.kind == "choice":
        return ComboBox(value=option.default, choices=option.choices, **shared)
    if option.kind == "switch":
        return CheckBox(value=option.default, **shared)
    if option.default is None:
        shared["tooltip"] += f" If left blank: {option.unset}."
    return LineEdit(**shared)


def _value(field: Any, option: Option) -> Any:
    if not isinstance(field, LineEdit):
        return field.value
    if not field.value.strip():
        return option.default
    try:
        value = ast.literal_eval(field.value.strip())
    except ValueError, SyntaxError:
        value = None
    if not isinstance(value, tuple | list if option.kind == "range" else Real):
        wanted = "two numbers, such as -160, 240" if option.kind == "range" else "a number"
        raise ValueError(f"{option.name} must be {wanted}, not {field.value!r}")
    return value


def in_words(values: Sequence[Any]) -> str:
    """One estimate, over all the frames."""
    if all(isinstance(value, Real) for value in values):
        return " to ".join(dict.fromkeys(f"{end(values):.3g}" for end in (min, max)))
    if all(isinstance(value, tuple | list) for value in values):
        return " ".join(in_words(each) for each in zip(*values, strict=False))
    return " or ".join(dict.fromkeys(map(str, values)))


class OptionsForm(Container):
    def __init__(self) -> None:
        self._options: Sequence[Option] = ()
        super().__init__(name="form", label="")
        self.margins = 0, 0, 0, 0

    def show_options(self, options: Sequence[Option]) -> None:
        self.clear()
        self._options = options
        self.extend(map(_field, options))
        self.show_estimates({})

    def show_units(self, length: str) -> None:
        for option in self._options:
            unit = length if option.unit == "length" else option.unit
            self[option.name].label = option.name.replace("_", " ") + f" ({unit})" * bool(unit)

    def show_estimates(self, estimates: Mapping[str, str]) -> None:
        """Put each estimate where its field says "auto"."""
        for option in self._options:
            native, estimate = self[option.name].native, estimates.get(option.name)
            auto = f"auto: {estimate}" if estimate else "auto"
            if "auto" in option.choices:
                native.setItemText(option.choices.index("auto"), auto)
            elif option.kind not in ("choice", "switch"):
                unset = auto if estimate or option.unset == "estimated" else option.unset
                native.setPlaceholderText(unset if option.default is None else str(option.default))

    def values(self) -> dict[str, Any]:
        """Every option, with its default if it is left blank."""
        return {option.name: _value(self[option.name], option) for option in self._options}
