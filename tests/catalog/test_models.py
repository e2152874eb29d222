"""The catalog says what the library's networks take, so the front ends do too."""

import numpy as np
import pytest

from pulseseg import models
from pulseseg._catalog.models import MODELS

FROM_THE_FILE = {"mask", "spacing"}
ONLY_IN_PYTHON = {"kernel", "start", "record", "record_at", "labels", "neuron"}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_model_has_its_functions_options_and_defaults(model):
    function = getattr(models, model.name)
    defaults = function.__kwdefaults__
    wanted = {name: defaults[name] for name in defaults.keys() - FROM_THE_FILE - ONLY_IN_PYTHON}
    assert {option.name: option.default for option in model.options} == wanted
    assert ("spacing" in defaults) == (model.result == "Pulses")
    assert type(function(np.eye(3))).__name__ == model.result
