"""Pictures of results. Matplotlib loads only when a plot is drawn."""

from pulseseg.viz.animation import save_gif
from pulseseg.viz.colours import overlay_rgb
from pulseseg.viz.plots import convergence, first_fire, overlay, signature, traces

__all__ = ["convergence", "first_fire", "overlay", "overlay_rgb", "save_gif", "signature", "traces"]
