"""The directions in colour space along which objects are looked for. An axis is channel weights."""

import numpy as np

from pulseseg._foreground.vote import Trial


def _normalised(axis: np.ndarray) -> np.ndarray:
    """So that the channel that changes most along it does so by about one unit."""
    return axis / max(axis[axis > 0].sum(), -axis[axis < 0].sum())


def gray_axis(channels: int) -> np.ndarray:
    return np.full((1, channels), 1 / channels)


def colour_candidates(pixels: np.ndarray) -> list[np.ndarray]:
    """Both ways along the hue that varies most, and any departure from the usual hue."""
    hues = pixels - pixels.mean(axis=1, keepdims=True)
    hues -= hues.mean(axis=0)
    spreads, axes = np.linalg.eigh(hues.T @ hues)
    if spreads[-1] <= 1e-8 * len(pixels):  # gray, however many channels it is stored in
        return []
    hue, channels = _normalised(axes[:, -1])[None], np.eye(pixels.shape[1]) - 1 / pixels.shape[1]
    return [hue, -hue, np.vstack([channels, -channels])]


def _classes(trial: Trial) -> tuple[np.ndarray, np.ndarray]:
    """The colours within the chosen waves and around them, as (channel, pixel)."""
    own = trial.sample.at(trial.level)
    return own.values[:, trial.found], own.values[:, own.inside & ~trial.found]


def is_bright(trial: Trial) -> bool:
    if trial.is_gray:
        return bool(trial.axes[0, 0] > 0)
    objects, rest = _classes(trial)
    return bool(objects.mean() > (rest.mean() if rest.size else 0))


def best_axis(trial: Trial) -> np.ndarray:
    """Fisher's discriminant between the chosen waves and the rest: for H&E, the nuclei's stain."""
    objects, rest = _classes(trial)
    if len(trial.axes) > 1 or min(objects.shape[1], rest.shape[1]) < 2:
        return trial.axes
    scatter = np.cov(objects) + np.cov(rest)
    # A direction with next to no variance holds only rounding and compression blocks.
    scatter += (1e-2 * np.trace(scatter) + 1e-12) * np.eye(len(scatter))
    axis = np.linalg.solve(scatter, objects.mean(axis=1) - rest.mean(axis=1))
    return _normalised(axis)[None] if axis.any() else trial.axes
