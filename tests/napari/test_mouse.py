import os
import shutil
import subprocess
import sys
from pathlib import Path

import needs_qt  # noqa: F401
import pytest


@pytest.mark.skipif(
    not (shutil.which("xvfb-run") and shutil.which("xdotool")),
    reason="needs the system packages xvfb, xauth and xdotool, with Mesa and Qt's xcb libraries",
)
def test_clicks_in_the_real_viewer(tmp_path):
    script = Path(__file__).with_name("mouse_session.py")
    command = ["xvfb-run", "-a", "-s", "-screen 0 1400x1000x24", sys.executable, script]
    own = {"QT_QPA_PLATFORM": "xcb", "XDG_CONFIG_HOME": str(tmp_path)}
    done = subprocess.run(
        command, env=os.environ | own, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0 and "done" in done.stdout, done.stderr
