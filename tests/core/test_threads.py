import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scenes import paper_scene

import pulseseg
from pulseseg._core.threads import run_all

TASKS = pytest.mark.parametrize("task", ["foreground", "objects", "regions"])
IMAGE = np.tile(paper_scene("ramp, noise 15", side=128)[0], (6, 2))


def run(task):
    return getattr(pulseseg, task)(IMAGE)


def test_results_keep_their_order_and_errors_reach_the_caller(monkeypatch):
    monkeypatch.setenv("PULSESEG_THREADS", "3")
    assert run_all(lambda number: number**2, range(50)) == [number**2 for number in range(50)]
    with pytest.raises(ZeroDivisionError):
        run_all(lambda number: 1 / (number - 30), range(50))


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("PULSESEG_THREADS", "many")
    with pytest.raises(ValueError, match="PULSESEG_THREADS"):
        run("foreground")


@TASKS
def test_the_answer_is_the_same_on_any_threads(task, monkeypatch):
    monkeypatch.setenv("PULSESEG_THREADS", "1")
    alone = run(task)
    monkeypatch.setenv("PULSESEG_THREADS", "5")
    with ThreadPoolExecutor(3) as callers:
        assert all(np.array_equal(alone, result) for result in callers.map(run, [task] * 4))


@TASKS
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_calls_work_after_a_fork(task, monkeypatch):
    monkeypatch.setenv("PULSESEG_THREADS", "2")
    before = run(task)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        after = pool.apply_async(getattr(pulseseg, task), (IMAGE,)).get(60)
    assert np.array_equal(before, after)


def test_kernels_compile_with_nowhere_to_keep_them(tmp_path):
    # Files where the cache folders would go stop even root from making them.
    package = shutil.copytree(
        Path(pulseseg.__file__).parent,
        tmp_path / "pulseseg",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    blocked = package / "_ops" / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    program = "from pulseseg._ops import union_find as f\n"
    program += "print(f.__file__, f.connected_components(3, [0], [2])[1])"
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | homes, text=True
    )
    assert printed.split() == [str(package / "_ops" / "union_find.py"), "2"]
