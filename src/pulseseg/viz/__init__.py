"""Pictures of results. Matplotlib loads only when a plot is drawn."""

from pulseseg.viz._animation import save_gif
from pulseseg.viz._colours import overlay_rgb
from pulseseg.viz._plots import convergence, first_fire, overlay, signature, states, traces

__all__ = [
    "convergence",
    "first_fire",
    "overlay",
    "overlay_rgb",
    "save_gif",
    "signature",
    "states",
    "traces",
]
