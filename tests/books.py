"""Scans of printed pages, on grainy paper under uneven light."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

LINES = (
    "The river rose by 2.75 metres in the night,",
    "and the old bridge was closed until March.",
    "Seven boats were lost below the weir.",
)


def scanned_page(has_text, seed=0):
    page = Image.new("L", (1000, 320), 255)
    if has_text:
        font = ImageFont.load_default(42)
        ImageDraw.Draw(page).text((60, 60), "\n".join(LINES), fill=60, font=font, spacing=28)
    light = np.linspace(0.35, 0.95, page.width)
    grain = np.random.default_rng(seed).normal(0, 4, page.size[::-1])
    seen = np.array(page.filter(ImageFilter.GaussianBlur(0.8))) * light + grain
    return Image.fromarray(np.rint(seen.clip(0, 255)).astype(np.uint8))


def save_book(path, have_text):
    """At 300 dpi, with a page for each item."""
    first, *rest = (scanned_page(has_text, seed) for seed, has_text in enumerate(have_text))
    first.save(path, dpi=(300, 300), **({"save_all": True, "append_images": rest} if rest else {}))
