"""Build a command from an entry of the catalog."""

import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal

import typer

from pulseseg._catalog import Entry, Option
from pulseseg.cli.options import numbers_in

Command = Callable[..., None]

_TYPES: dict[str, Any] = {"number": float, "integer": int, "switch": bool, "range": str}
_UNITS = {
    "length": "A LENGTH is in the file's unit if it is calibrated, and otherwise in pixels.",
    "levels": "LEVELS are the file's own intensities.",
}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def _metavar(option: Option) -> str | None:
    if option.kind == "range":
        return "LOW,HIGH"
    if option.limits:
        return "{:g}..{:g}".format(*option.limits)
    return option.unit.upper() or {"number": "NUMBER", "integer": "N"}.get(option.kind)


def _parameter(option: Option) -> inspect.Parameter:
    choices: Any = Literal
    kind = choices[option.choices] if option.choices else _TYPES[option.kind]
    help = option.help
    if option.default is None:
        kind, help = kind | None, f"{help}  [default: {option.unset}]"
    # A switch that is off needs no --no-... form.
    flags = [flag_of(option.name)] if option.default is False else []
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=option.default,
        annotation=Annotated[kind, typer.Option(*flags, metavar=_metavar(option), help=help)],
    )


def _declared(command: Command, parameters: list[inspect.Parameter]) -> Command:
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def command_for(entry: Entry, run: Command, *, without: Collection[str] = ()) -> Command:
    """A command with the keyword options of `run`, less those `without`, and the entry's own.

    It calls `run` with the entry, those of its options that differ from their defaults, and the
    rest as keywords.
    """

    def command(**given: Any) -> None:
        changed = {}
        for option in entry.options:
            if (value := given.pop(option.name)) != option.default:
                is_range = option.kind == "range"
                changed[option.name] = (
                    numbers_in(flag_of(option.name), value, 2) if is_range else value
                )
        run(entry, changed, **given)

    shared = list(inspect.signature(run).parameters.values())[2:]
    parameters = [each for each in shared if each.name not in without]
    parameters += map(_parameter, entry.options)
    units = {option.unit for option in entry.options if option.kind != "range"}
    notes = [entry.details, *(note for unit, note in _UNITS.items() if unit in units)]
    command.__name__, command.__doc__ = entry.name, f"{entry.summary}\n\n{' '.join(notes).strip()}"
    return _declared(command, parameters)


def with_options_of(base: Command) -> Callable[[Command], Command]:
    """A decorator for a command that passes its `**` arguments on to `base`.

    Its own options are listed after the first of `base`, which is the input.
    """

    def decorate(command: Command) -> Command:
        own, theirs = (inspect.signature(each).parameters.values() for each in (command, base))
        first, *rest = (each for each in theirs if each.kind is each.KEYWORD_ONLY)
        leading = [each for each in own if each.kind is each.POSITIONAL_ONLY]
        options = [each for each in own if each.kind is each.KEYWORD_ONLY]
        return _declared(command, [*leading, first, *options, *rest])

    return decorate
