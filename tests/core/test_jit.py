import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pulseseg

HELPER = """
from pulseseg._core.jit import inline
STEP = {}
@inline
def more(x):
    return x {} STEP
"""
SCRIPT = """
from helper import more
from pulseseg._core.jit import lean_kernel
@lean_kernel
def twice_more(x):
    return more(more(x))
print(twice_more(10), hasattr(twice_more, "stats") and bool(twice_more.stats.cache_hits))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)

    def run(step=1, sign="+", **variables):
        (tmp_path / "helper.py").write_text(HELPER.format(step, sign))
        env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path), **variables}
        command = [sys.executable, "-B", tmp_path / "script.py"]
        return subprocess.run(command, env=env, capture_output=True, text=True).stdout.strip()

    return run


def test_the_cache_follows_other_files_and_survives_damage(run, tmp_path):
    assert run() == "12 False"
    assert run(2) == "14 False"
    assert run(2, "-") == "6 False"
    for pattern, damage in ("*.nbc", b"rubbish"), ("*.nbi", b""):
        for path in tmp_path.rglob(pattern):
            path.write_bytes(damage)
        assert run() == "12 False"
    assert run() == "12 True"


def test_kernels_are_plain_functions_when_numba_is_switched_off(run):
    assert run(NUMBA_DISABLE_JIT="1") == "12 False"


def test_one_module_uses_numbas_private_names():
    private = re.compile(r"numba\.core|make_array|targetoptions")
    files = Path(pulseseg.__file__).parent.rglob("*.py")
    users = [path.name for path in files if private.search(path.read_text(encoding="utf-8"))]
    assert users == ["numba_internals.py"]
