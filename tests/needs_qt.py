"""Importing this skips a test file on a system that lacks the libraries that Qt links to."""

import pytest

pytest.importorskip(
    "qtpy.QtWidgets",
    reason="Qt needs libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon0",
    exc_type=ImportError,
)
