"""NIPCNN beside three other methods, after figures 7, 8 and 9 of Cheng et al."""

import numpy as np
from saving import save
from skimage import data

from pulseseg._core.inputs import scene_of
from pulseseg.cli.commands.baselines import Baselines
from pulseseg.metrics import pixel_f
from pulseseg.viz._sheet import blank_sheet, show


def compare(name, cases, truth=None):
    """A row for each (title, image, whether its objects are dark)."""
    figure, panels = blank_sheet(len(cases), 5, cases[0][1].shape, area=4)
    for row, (title, image, dark) in enumerate(cases):
        image = np.clip(image, 0, 255).astype(np.uint8)
        methods = Baselines(scene_of(image), "foreground", dark=dark)
        masks = {
            "NIPCNN": methods.nipcnn(None),
            "fast linking": methods.fast_linking(0.05),
            "Otsu's threshold": methods.threshold(None),
            "Gaussian edges": methods.gaussian_edges(2)[0],
        }
        show(panels[5 * row], image, title)
        for ax, (method, mask) in zip(panels[5 * row + 1 :], masks.items(), strict=False):
            show(ax, mask, method if truth is None else f"{method}, F {pixel_f(mask, truth):.2f}")
    save(figure, name)


y, x = np.mgrid[:200, :260]
disc, box = np.hypot(y - 60, x - 60) < 40, (abs(y - 60) < 35) & (abs(x - 195) < 40)
shapes = disc | box | ((y < 185) & (y - 105 > abs(x - 130)))
noise = np.random.default_rng(0).normal(size=shapes.shape)
generated = {
    "clean": 80 + shapes * (70 + y / 5),
    "uneven light": 90 * shapes + x * 165 / 260,
    "noise 35": 80 + 90 * shapes + 35 * noise,
    "noise 25.5": 80 + 90 * shapes + 25.5 * noise,
}
compare("nipcnn-shapes.png", [(*case, False) for case in generated.items()], shapes)

text = data.text()
shaded = text * np.linspace(1.5, 0.6, text.shape[1])
compare("nipcnn-writing.png", [("text", text, True), ("in uneven light", shaded, True)])

photographs = [
    ("coins", data.coins(), False),
    ("cell", data.cell()[250:, 100:], False),
    ("rocket", data.rocket().mean(axis=-1)[:, 50:590], False),
    ("camera", data.camera()[:220, 60:340], True),
]
compare("nipcnn-photographs.png", photographs)
