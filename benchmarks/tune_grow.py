"""Find the weights by which `grow` chooses where a wave stops, and print them.

Every note of every wave gets its overlap with the clicked object. The weights make the best notes
likely under a softmax of the scores. Each set is also scored with weights found without it.
"""

import sys

import numpy as np
from quality_grow import ORGANS, clicks, images_with, scan
from scipy import ndimage, optimize
from timing import print_header, print_row

from pulseseg._grow import prepare, stops
from pulseseg._grow.marching import AREA, WAVE
from pulseseg._grow.measures import measures

# How much each set counts, and the most clicks of one image that are looked at.
SETS = {"particles": (2, 8), "tissue": (4, 100), "bacteria": (3, 60), "stained": (1.5, 20)}
SETS |= {
    "nuclei": (0.7, 8),
    "embryos": (0.5, 8),
    "scans": (2, 4),
    "generated": (2, 3),
    "cells": (0.7, 60),
}
SPACINGS = {"embryos": (1.75, 0.8, 0.8)}


def generated(rng):
    """Blobs of any shape and polarity, some within a field whose own outline is far stronger."""
    y, x = np.indices((256, 256))
    for index in range(60):
        field = ndimage.gaussian_filter(rng.normal(size=x.shape), rng.uniform(5, 20))
        within = np.hypot(y - 128, x - 128) < (110 if index % 5 < 2 else 999)
        blobs = (field > np.quantile(field, rng.uniform(0.6, 0.85))) & within
        truth = ndimage.label(ndimage.binary_opening(blobs, iterations=6))[0]
        levels = np.r_[0, rng.uniform(0.6, 1.2, truth.max()) * rng.choice([-1, 1])]
        image = ndimage.gaussian_filter(levels[truth], rng.uniform(0.3, 1.5)) + x * rng.uniform(
            0, 0.003
        )
        image += rng.normal(0, rng.choice([0, 0.02, 0.05, 0.1, 0.2, 0.3]), x.shape)
        yield np.where(within, image + rng.choice([-8, 4, 10]), 0), truth


def cells(rng):
    """Mottled cells with faint membranes, in colonies, and their nuclei as the seeds."""
    for _ in range(4):
        points = np.zeros((300, 300), int)
        points[8::24, 8::24] = np.arange(1, 170).reshape(13, 13) * (rng.random((13, 13)) < 0.6)
        points = np.roll(points, rng.integers(9), 1)
        depths, nearest = ndimage.distance_transform_edt(points == 0, return_indices=True)
        mottle = ndimage.gaussian_filter(rng.normal(size=points.shape), 2.5)
        truth = points[*nearest] * (depths + 12 * mottle < 16)
        walls = ndimage.morphological_gradient(truth, 2) > 0
        image = np.r_[0, rng.uniform(0.6, 1.2, 169)][truth] * (1 + 2 * mottle) + 0.5 * walls
        yield (
            ndimage.gaussian_filter(image, 1) + rng.normal(0, 0.05, image.shape),
            truth,
            truth * (depths < 5),
        )


def cases(folder, name, rng):
    """Yield (image, truth, seeds): all objects clicked, and a few, off their centres."""
    if name == "cells":
        yield from cells(rng)
    elif name == "scans":
        volumes = [scan(folder, kind) for kind in ("ct", "ct", "mr")]
        for image, labels in [*volumes, *images_with(folder, "scans", "model_labels")]:
            for organ in ORGANS.values():
                parts = ndimage.label(labels == organ)[0]
                sizes = np.bincount(parts.ravel())[1:]
                if sizes.size and sizes.max() > 800:
                    truth = (parts == sizes.argmax() + 1).astype(int)
                    yield from ((image, truth, clicks(truth, each)) for each in (None, rng))
    else:
        pairs = generated(rng) if name == "generated" else images_with(folder, name, "truth")
        for index, (image, truth) in enumerate(pairs):
            if name != "generated":
                yield image, truth, clicks(truth)
            if truth.any() and (name == "generated" or index % 4 == 0):
                seeds = clicks(truth, rng)
                yield image, truth, seeds * np.isin(seeds, rng.permutation(seeds[seeds > 0])[:3])


def notes_of(image, truth, seeds, spacing, most, rng):
    """For each of some seeds: its notes' measures, and their intersections over union."""
    pyramid = prepare(
        image, spacing=spacing, channel_axis=-1 if image.ndim > seeds.ndim else None
    ).whole.pyramid
    truth, seeds = (each.reshape(pyramid[0].shape) for each in (truth, seeds))
    names, waves = np.unique(seeds[seeds > 0], return_inverse=True)
    runs = stops.run_waves(pyramid, np.array(np.nonzero(seeds)), waves.astype(np.int32) + 1)
    sizes, overlaps = np.bincount(truth.ravel())[names], []
    for run in runs:
        level, order = run.level, np.argsort(run.waves, kind="stable")
        places = np.transpose(np.unravel_index(run.fired[order], level.features.shape[:3]))
        places = (places - level.frame) * level.binning + level.binning // 2
        hits = (
            truth[*np.minimum(places, np.array(truth.shape) - 1).T] == names[run.waves[order] - 1]
        )
        wave, area = run.notes[:, [WAVE, AREA]].T.astype(int)
        totals, first = np.r_[0, hits.cumsum()], run.waves[order].searchsorted(wave)
        both = np.minimum(
            (totals[first + area] - totals[first]) * level.binning.prod(), sizes[wave - 1]
        )
        overlaps.append(both / (area * level.binning.prod() + sizes[wave - 1] - both))
    found = measures(runs)
    table = np.array([*(found[name] for name in stops.WEIGHTS), np.concatenate(overlaps)], "f4")
    return [
        table[:, found["wave"] == wave] for wave in rng.permutation(np.unique(found["wave"]))[:most]
    ]


def fitted(tables, importance):
    table, lengths = np.hstack(tables), [each.shape[1] for each in tables]
    starts, deviations = np.cumsum([0, *lengths[:-1]]), table[:-1].std(axis=1)
    terms, importance = table[:-1] / deviations[:, None], importance / importance.sum()
    reward = (table[-1] + 1 / (1 + np.exp(-15 * (table[-1] - 0.55)))) / 2 + 0.03

    def loss(weights):
        scores = weights.astype("f4") @ terms
        odds = np.exp((scores - np.maximum.reduceat(scores, starts).repeat(lengths)).clip(-40))
        chances = odds / np.add.reduceat(odds, starts).repeat(lengths)
        expected = np.add.reduceat(chances * reward, starts)
        pulls = (
            chances
            * (reward / expected.repeat(lengths) - 1)
            * importance.astype("f4").repeat(lengths)
        )
        return 4e-5 * weights @ weights - importance @ np.log(
            expected
        ), 8e-5 * weights - terms @ pulls

    best = optimize.minimize(loss, np.zeros(len(terms)), jac=True, method="L-BFGS-B")
    return best.x / deviations


def run(data_folder):
    rng, tables, importance, sets = np.random.default_rng(0), [], [], []
    for name, (weight, most) in SETS.items():
        images = [
            notes_of(*case, SPACINGS.get(name), most, rng) for case in cases(data_folder, name, rng)
        ]
        for own in images:
            tables += own
            importance += [weight / len(images) / len(own)] * len(own)
            sets += [name] * len(own)
    importance, sets = np.array(importance), np.array(sets)
    weights = fitted(tables, importance)
    print(
        {name: round(float(weight), 1) for name, weight in zip(stops.WEIGHTS, weights, strict=True)}
    )

    print_header("set", "clicks that match", "with weights found without the set")
    for name in SETS:
        blind = fitted(
            [t for t, of in zip(tables, sets, strict=True) if of != name], importance[sets != name]
        )
        own = [t for t, of in zip(tables, sets, strict=True) if of == name]
        matches = [[t[-1, (w @ t[:-1]).argmax()] > 0.5 for t in own] for w in (weights, blind)]
        print_row(name, *(f"{x:.3f}" for x in np.average(matches, 1, importance[sets == name])))


if __name__ == "__main__":
    run(sys.argv[1])
