import os

# The widgets are tested against napari's viewer model, which needs neither a screen nor OpenGL.
os.environ["QT_QPA_PLATFORM"] = "offscreen"
