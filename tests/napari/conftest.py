import os
import time

import pytest

# Most tests use napari's viewer model, which needs neither a screen nor OpenGL.
os.environ["QT_QPA_PLATFORM"] = "offscreen"
collect_ignore = ["mouse_session.py"]  # a script, which test_mouse.py runs


@pytest.fixture(scope="session")
def application():
    from qtpy.QtWidgets import QApplication

    return QApplication.instance() or QApplication([])


@pytest.fixture
def settle(application):
    """Wait until all the work off the UI thread has been done and shown."""
    from qtpy.QtCore import QThreadPool

    def settle():
        quiet, deadline = 0, time.monotonic() + 120
        while quiet < 3:
            assert time.monotonic() < deadline
            quiet = quiet + 1 if QThreadPool.globalInstance().waitForDone(1) else 0
            application.processEvents()

    return settle


@pytest.fixture
def viewer(settle):
    from napari.components import ViewerModel

    yield ViewerModel()
    settle()
