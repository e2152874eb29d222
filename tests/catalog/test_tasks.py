"""The catalog says what the library does, so the front ends that are built from it do too."""

import inspect

import pytest

import pulseseg
from pulseseg._catalog.tasks import TASKS

FROM_THE_FILE = {"mask", "spacing", "channel_axis"}


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_task_has_its_functions_options_and_defaults(task):
    function = getattr(pulseseg, task.name)
    defaults = function.__kwdefaults__
    listed = {option.name: option.default for option in task.options}
    listed |= dict.fromkeys(FROM_THE_FILE | ({"estimate"} if task.takes_estimate else set()))
    assert listed == defaults
    arrays = [name for name in inspect.signature(function).parameters if name not in defaults]
    assert arrays == ["image"] + ["seeds"] * task.takes_seeds
