"""Pictures of results. Matplotlib loads only when a plot is drawn."""

from pulseseg.viz.colours import overlay_rgb

__all__ = ["overlay_rgb"]
