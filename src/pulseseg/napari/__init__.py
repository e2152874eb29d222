"""The napari plugin. napari.yaml names its widgets and its reader."""
