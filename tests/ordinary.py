"""Generated images of kinds that people bring, varied by seed in size, level and shape.

A scene takes a random generator and returns an image and its truth. Colour is the last axis.
"""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

WORDS = [
    "the",
    "river",
    "carried",
    "timber",
    "down",
    "to",
    "a",
    "small",
    "harbour",
    "where",
    "boats",
    "waited",
    "for",
    "good",
    "weather",
    "prices",
    "rose",
    "by",
    "3.5",
    "percent",
    "in",
    "1.25",
    "years",
    "and",
    "nobody",
    "asked",
    "why",
    "quick",
    "work",
    "brings",
    "thanks",
]


def photographed(rng, scene, softness=None, noise=None):
    softness = rng.uniform(0.6, 1.3) if softness is None else softness
    noise = rng.uniform(1.5, 5) if noise is None else noise
    blurred = ndimage.gaussian_filter(np.asarray(scene, float), softness, axes=(0, 1))
    return np.clip(np.rint(rng.normal(blurred, noise)), 0, 255).astype(np.uint8)


def grain(rng, shape, sigma):
    field = ndimage.gaussian_filter(rng.normal(size=shape), sigma)
    return field / field.std()


def ovals(rng, shape, radii, stretch=1.25, gap=3):
    """Labels of turned ovals that keep apart."""
    labels, room = np.zeros(shape, np.int32), np.ones(shape, bool)
    for radius in sorted(radii, reverse=True):
        reach = int(radius * stretch) + gap + 1
        y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
        turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi))
        long = rng.uniform(stretch**0.5, stretch)
        oval = np.hypot(turned.real / long, turned.imag * long) < radius
        for _ in range(200):
            top, left = (rng.integers(side - 2 * reach) for side in shape)
            box = np.s_[top : top + 2 * reach + 1, left : left + 2 * reach + 1]
            if room[box][oval].all():
                labels[box][oval] = labels.max() + 1
                room[box] &= ndimage.distance_transform_edt(~oval) > gap
                break
    return labels


def cells(rng, least=7, most=24, count=22, **options):
    radius = rng.uniform(least, most)
    side = int(radius * rng.uniform(17, 24))
    radii = radius * rng.uniform(0.85, 1.15, count)
    return ovals(rng, (side, side + 40), radii, **options), radius


def shaded(rng, labels, low, high):
    return np.append(0, rng.uniform(low, high, labels.max()))[labels]


def one_bright_cell(rng):
    truth, _ = cells(rng)
    glow = shaded(rng, truth, 200, 400) * np.where(truth == 3, rng.uniform(6, 30), 1)
    return rng.poisson(100 + ndimage.gaussian_filter(glow, 1.2)).astype(np.uint16), truth


def bar_and_caption(rng):
    truth = np.pad(cells(rng, 14)[0], ((0, 60), (0, 0)))
    picture = Image.fromarray(photographed(rng, 15 + shaded(rng, truth, 30, 55), noise=2.5))
    pen, foot = ImageDraw.Draw(picture), len(truth)
    pen.rectangle((30, foot - 16, rng.integers(100, 180), foot - 11), 255)
    pen.text((40, foot - 46), "20 nm", 255, ImageFont.load_default(int(rng.integers(16, 26))))
    return np.array(picture), truth


def hair(rng):
    truth = np.pad(cells(rng)[0], ((0, 0), (0, 70)))
    y, x = np.indices(truth.shape)
    strand = abs(x - truth.shape[1] + 35 - 12 * np.sin(y / 50)) < 1.6
    return photographed(rng, 15 + shaded(rng, truth, 30, 50) + 230 * strand, noise=2), truth


def spotted_cells(rng):
    truth, radius = cells(rng, 18, 34, 14)
    deep = ndimage.distance_transform_edt(truth) > 5
    centres = deep & (rng.random(truth.shape) < rng.uniform(2, 4) / radius**2)
    spots = ndimage.distance_transform_edt(~centres) < radius / 10
    return photographed(rng, 12 + shaded(rng, truth, 50, 70) * (1 + 2 * spots)), truth


def textured_cells(rng):
    truth, _ = cells(rng, 14, 30, 16)
    texture = 1 + 0.25 * grain(rng, truth.shape, rng.uniform(1, 2))
    return photographed(rng, 220 - shaded(rng, truth, 70, 120) * texture), truth


def rings(rng):
    truth, radius = cells(rng, 13, 26, gap=6)
    inner = ndimage.distance_transform_edt(truth) > radius * rng.uniform(0.15, 0.25)
    return photographed(rng, 20 + 130 * (truth > 0) - rng.uniform(85, 115) * inner), truth


def two_sizes(rng):
    small = rng.uniform(6, 10)
    radii = [*small * rng.uniform(3, 4, 7), *small * rng.uniform(0.9, 1.1, 40)]
    truth = ovals(rng, (450, 500), radii, gap=5)
    return photographed(rng, 20 + shaded(rng, truth, 70, 140)), truth


def rods(rng):
    truth, _ = cells(rng, 8, 14, stretch=2.1)
    return photographed(rng, 150 - shaded(rng, truth, 60, 90)), truth


def packed_discs(rng):
    pitch = int(rng.integers(18, 50))
    y, x = np.indices((9 * pitch, 11 * pitch)) % pitch - (pitch - 1) / 2
    truth = ndimage.label(np.hypot(y, x) < pitch / 2 - 1.8)[0]
    image = photographed(rng, 30 + shaded(rng, truth, 100, 150))
    return (image if rng.random() < 0.5 else 255 - image), truth


def dot_array(rng):
    pitch, side = int(rng.integers(7, 13)), int(rng.integers(3, 5))
    y, x = (np.indices((200, 260)) + rng.integers(pitch)) % pitch
    dots = np.pad((y < side) & (x < side), 3)
    truth = ndimage.label(ndimage.binary_opening(dots, np.ones((side, side))))[0]
    return (truth > 0) * np.uint8(180), truth


def same_brightness(rng):
    """Objects differ from a grainy ground in hue alone."""
    truth, _ = cells(rng, 12, 28)
    ground = rng.permutation([120, 85, 60])
    scene = np.where(truth[..., None] > 0, np.roll(ground, 1), ground)
    return photographed(rng, scene * (1 + 0.07 * grain(rng, truth.shape, 2))[..., None]), truth


def many_colours(rng):
    truth, _ = cells(rng, 10, 22)
    palette = np.array([(200, 60, 60), (50, 170, 70), (60, 80, 210), (210, 200, 60)])
    colours = np.vstack([(120, 120, 120), palette[rng.integers(4, size=truth.max())]])
    return photographed(rng, colours[truth]), truth


def blue_nuclei_in_pink(rng):
    truth, radius = cells(rng, 8, 15, 45)
    eosin = np.clip(0.6 + 0.35 * grain(rng, truth.shape, radius * 0.6), 0, None)
    dyes = shaded(rng, truth, 0.7, 1.1)[..., None] * (0.65, 0.7, 0.29)
    return photographed(rng, 245 * np.exp(-dyes - eosin[..., None] * (0.07, 0.99, 0.11))), truth


def uneven_light(rng):
    truth, _ = cells(rng)
    y, x = np.indices(truth.shape) / len(truth) - 0.5
    glow = 150 * np.exp(-(y**2 + x**2) / rng.uniform(0.15, 0.4))
    return photographed(rng, 10 + glow + shaded(rng, truth, 40, 60), noise=3), truth


OBJECTS = [
    one_bright_cell, bar_and_caption, hair, spotted_cells, textured_cells, rings, two_sizes, rods,
    packed_discs, dot_array, same_brightness, many_colours, blue_nuclei_in_pink, uneven_light,
]  # fmt: skip


def typeset(rng, size, shape=(420, 640)):
    """Ink coverage from 0 to 1, each row's line number, and the lines' text."""
    sheet, font = Image.new("L", (4 * shape[1], 4 * shape[0])), ImageFont.load_default(4 * size)
    pitch, lines = round(1.6 * size), []
    for top in range(30, shape[0] - 30 - pitch, pitch):
        line = rng.choice(WORDS)
        while font.getlength(longer := f"{line} {rng.choice(WORDS)}") < 4 * (shape[1] - 70):
            line = longer
        ImageDraw.Draw(sheet).text((140, 4 * top), line, 255, font)
        lines.append(line)
    rows = (np.arange(shape[0])[:, None] - 30 + pitch // 10) // pitch
    return np.array(sheet.reduce(4)) / 255, rows, "\n".join(lines)


def _text(rng):
    return typeset(rng, int(rng.integers(20, 34)))[:2]


def _scanned(rng, page):
    return photographed(rng, page, rng.uniform(0.4, 0.8), rng.uniform(1.5, 4))


def gray_text(rng):
    ink, lines = _text(rng)
    depth = np.where(lines % 3 == 1, rng.uniform(70, 100), 205)
    return _scanned(rng, 235 - depth * ink), ink > 0.5


def coloured_ink(rng):
    ink, lines = _text(rng)
    inks = np.array([(20, 20, 20), (215, 40, 35), (25, 25, 25), (250, 160, 10), (40, 130, 230)])
    return _scanned(rng, 245 + (inks[lines % 5] - 245) * ink[..., None]), ink > 0.5


def highlighted(rng):
    ink, lines = _text(rng)
    marker = np.zeros(ink.shape, bool)
    marker[:, 25:-90] = np.isin(lines, (2, 5))
    colour = [(250, 240, 60), (120, 240, 120), (250, 150, 200)][rng.integers(3)]
    paper = np.where(marker[..., None], colour, 245)
    return _scanned(rng, paper * (1 - 0.88 * ink[..., None])), ink > 0.5


def hard_shadow(rng):
    ink, _ = _text(rng)
    y, x = np.indices(ink.shape)
    shade = x + rng.uniform(-0.5, 0.5) * y > rng.uniform(250, 450)
    light = 1 - rng.uniform(0.5, 0.7) * ndimage.gaussian_filter(1.0 * shade, rng.uniform(2, 5))
    return photographed(rng, (230 - 195 * ink) * light, 0.6, 2), ink > 0.5


def banner(rng):
    ink, lines = _text(rng)
    black, inset = np.zeros(ink.shape, bool), rng.choice([0, 18])
    black[:, inset : 640 - inset] = np.isin(lines, (2, 3))
    return _scanned(rng, 232 - 200 * np.where(black, 1 - ink, ink)), ink > 0.5


def solid_block(rng):
    ink, _ = _text(rng)
    high, wide = rng.integers(25, 90), rng.integers(25, 170)
    ink[200 - high - 15 : 215 + high, 320 - wide - 15 : 335 + wide] = 0
    ink[200 - high : 200 + high, 320 - wide : 320 + wide] = 1
    return _scanned(rng, (230 - 195 * ink) * np.linspace(1, 0.75, 640)), ink > 0.5


def table(rng):
    size = int(rng.integers(18, 28))
    sheet, font = Image.new("L", (600, 440)), ImageFont.load_default(size)
    pen, high, wide = ImageDraw.Draw(sheet), 2 * size, rng.choice([3, 4]) * size
    for top in range(20, 420 - high, high):
        for left in range(20, 580 - wide, wide):
            pen.rectangle((left, top, left + wide + 1, top + high + 1), outline=255, width=2)
            if rng.random() < 0.5:
                pen.text((left + 10, top + size // 2), f"{rng.uniform(0, 10):.1f}", 255, font)
    ink = np.array(sheet) / 255
    return _scanned(rng, 235 - 200 * ink), ink > 0.5


def amoebae(rng):
    truth = grain(rng, (400, 400), rng.uniform(6, 12)) > rng.uniform(0.7, 1.1)
    return photographed(rng, 40 + 100 * truth, noise=rng.uniform(3, 10)), truth


MASKS = [gray_text, coloured_ink, highlighted, hard_shadow, banner, solid_block, table, amoebae]


def _shape(rng):
    return tuple(rng.integers(150, 600, 2))


def white_noise(rng):
    return photographed(rng, np.full(_shape(rng), 100), noise=rng.uniform(0.4, 20))


def grainy_paper(rng):
    return photographed(rng, 200 + rng.uniform(2, 6) * grain(rng, _shape(rng), rng.uniform(1, 3)))


def clipped_paper(rng):
    paper = rng.uniform(255, 262) + 4 * grain(rng, _shape(rng), rng.uniform(0.8, 2))
    return photographed(rng, paper, 0.5, 2)


def few_photons(rng):
    return rng.poisson(10 ** rng.uniform(-2, 0.3), _shape(rng)).astype(np.uint16)


def vignette(rng):
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in _shape(rng)), indexing="ij")
    return photographed(rng, 220 - 45 * (y**2 + x**2), noise=rng.choice([0, 2]))


def tinted_paper(rng):
    paper = (235, 220, 190) + 3 * grain(rng, _shape(rng), 1.5)[..., None]
    return photographed(rng, paper)


BLANKS = [white_noise, grainy_paper, clipped_paper, few_photons, vignette, tinted_paper]
