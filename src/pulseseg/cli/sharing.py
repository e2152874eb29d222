"""Commands that differ only in a few options of their own."""

import inspect
from collections.abc import Callable
from typing import Any

Command = Callable[..., None]


def command_through(run: Command) -> Callable[[Command], Command]:
    """A decorator that gives a bodiless command the keyword options of `run` as well.

    `run` is called with the command's name, those of its own options that differ from their
    defaults, and the shared options.
    """

    def decorate(declared: Command) -> Command:
        own = inspect.signature(declared).parameters
        shared = list(inspect.signature(run).parameters.values())[2:]

        def command(**given: Any) -> None:
            options = {name: given.pop(name) for name in own}
            changed = {name: value for name, value in options.items() if value != own[name].default}
            run(declared.__name__, changed, **given)

        command.__name__, command.__doc__ = declared.__name__, declared.__doc__
        parameters = [*shared, *own.values()]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate
