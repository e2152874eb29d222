"""Segment three sample images with no settings: python gallery/demo.py FOLDER."""

import numpy as np
from PIL import Image
from saving import output_folder
from skimage import data

import pulseseg
from pulseseg import models, viz


def save_beside(image, result, name):
    path = output_folder() / name
    Image.fromarray(np.hstack([np.dstack([image] * 3), result])).save(path)
    return path.resolve()


print("The first run compiles for this machine, which later runs skip.", flush=True)

page = data.page()
ink = pulseseg.foreground(page)
path = save_beside(page, np.dstack([~ink * np.uint8(255)] * 3), "page-foreground.png")
print(f"foreground: {ink.mean():.0%} of an unevenly lit page is ink\n  {path}", flush=True)

coins = data.coins()
labels = pulseseg.objects(coins)
path = save_beside(coins, viz.overlay_rgb(coins, labels), "coins-objects.png")
print(f"objects: {labels.max()} among the coins\n  {path}", flush=True)

camera = data.camera()
labels = pulseseg.regions(camera)
path = save_beside(camera, viz.overlay_rgb(camera, labels), "camera-regions.png")
print(f"regions: {labels.max()} in a photograph\n  {path}", flush=True)

path = output_folder() / "camera-waves.gif"
viz.save_gif(models.pcnn(camera), path)
print(f"the pulse waves of the classic network, step by step\n  {path.resolve()}")
