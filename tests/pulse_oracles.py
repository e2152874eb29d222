"""The pulse networks written straight from their equations, in float64. Each returns its frames."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.spatial.distance import pdist


def places(reach, spacing=1):
    return (
        np.stack(np.meshgrid(*(np.arange(-r, r + 1) for r in reach), indexing="ij"), -1) * spacing
    )


def distances(reach, spacing=1):
    return np.linalg.norm(places(reach, np.array(spacing)), axis=-1)


def inverse_distance(reach, spacing=1):
    return 1 / np.maximum(distances(reach, spacing), 1)


def nearest(ndim, spacing=1):
    d = distances([1] * ndim, spacing)
    return 1 / np.where(d > 0, d, np.inf) ** 2


def convolve(Y, K):
    return ndimage.convolve(Y.astype(float), K, mode="constant")


def keep(states, **values):
    """Add a step's variables to the lists in `states`, if the caller gave one."""
    for name, value in values.items() if states is not None else ():
        states.setdefault(name, []).append(value + np.zeros(values["Y"].shape))


def pcnn(
    S, K, *, mask=True, steps=30, fast_linking=False, start=(), states=None,
    beta=0.5, tau_f=0.001, tau_l=1, tau_theta=10, v_f=0.01, v_l=1, v_theta=2,
):  # fmt: skip
    first = {"F": 0, "L": 0, "theta": v_theta, "Y": np.zeros(S.shape, bool)} | dict(start)
    (F, L, theta, Y), frames = first.values(), []
    for _ in range(steps):
        N = convolve(Y, K)
        F = np.exp(-1 / tau_f) * F + v_f * N + S
        theta = np.exp(-1 / tau_theta) * theta + v_theta * Y
        decayed = np.exp(-1 / tau_l) * L
        Y = np.zeros(S.shape, bool)
        while True:
            L = decayed + v_l * (convolve(Y, K) if fast_linking else N)
            new = (F * (1 + beta * L) > theta) & mask & ~Y
            Y = Y | new
            if not (fast_linking and new.any()):
                break
        frames.append(Y)
        keep(states, F=F, L=L, U=F * (1 + beta * L), theta=theta, Y=Y)
    return np.array(frames)


def spcnn(S, K, *, alpha_f, beta, v_e, alpha_e, mask=True, steps=30, states=None):
    U, E, Y, frames = 0, 0, np.zeros(S.shape), []
    for _ in range(steps):
        U = np.exp(-alpha_f) * U + S * (1 + beta * convolve(Y, K))
        Y = (U > E) & mask
        E = np.exp(-alpha_e) * E + v_e * Y
        frames.append(Y)
        keep(states, U=U, E=E, Y=Y)
    return np.array(frames)


def icm(S, K, *, f=0.9, g=0.8, h=20, theta0=1, mask=True, steps=30, states=None):
    F, theta, Y, frames = 0, theta0, np.zeros(S.shape), []
    for _ in range(steps):
        F = f * F + S + convolve(Y, K)
        Y = (theta < F) & mask
        theta = g * theta + h * Y
        frames.append(Y)
        keep(states, F=F, theta=theta, Y=Y)
    return np.array(frames)


def scm(S, K, *, f=0.2, g=0.9, h=20, theta0=1, mask=True, steps=30, states=None):
    U, theta, Y, frames = 0, theta0, np.zeros(S.shape), []
    for _ in range(steps):
        U = f * U + S * convolve(Y, K) + S
        theta = g * theta + h * Y
        Y = (theta < U) & mask
        frames.append(Y)
        keep(states, U=U, theta=theta, Y=Y)
    return np.array(frames)


def unit_linking(
    S, K=None, *, beta=0.2, alpha=0.005, v_theta=1, theta0=1, mask=True, steps=200, states=None
):
    theta, Y, frames = theta0, np.zeros(S.shape, bool), []
    for _ in range(steps):
        L = ndimage.maximum_filter(Y, 3, mode="constant") if K is None else convolve(Y, K) > 0
        Y = (S * (1 + beta * L) > theta) & mask
        theta = theta - alpha + v_theta * Y
        frames.append(Y)
        keep(states, L=L, U=S * (1 + beta * L), theta=theta, Y=Y)
    return np.array(frames)


class Neighbourhoods:
    """NCF, SDF and NIF of a pixel about a level. Pixels outside the mask are NaN."""

    def __init__(self, S, epsilon, reach, spacing=1):
        self.cells = places(reach, np.array(spacing))
        self.radii = distances(reach, spacing)
        padded = np.pad(S, [(r, r) for r in reach], mode="reflect")
        self.windows = sliding_window_view(padded, self.radii.shape)
        self.epsilon = np.broadcast_to(epsilon, S.shape)
        self.mean_distance = pdist(self.cells.reshape(-1, S.ndim)).mean()

    def factors(self, pixel, level):
        similar = (abs(self.windows[pixel] - level) <= self.epsilon[pixel]) & (self.radii > 0)
        ncf, sdf = similar.sum() / (similar.size - 1), 0
        if similar.sum() > 1:
            sdr1 = pdist(self.cells[similar]).mean() / self.mean_distance
            sdr2 = self.radii[similar].mean() / self.radii[self.radii > 0].mean()
            sdf = 1 / (sdr1 * sdr2)
        return ncf, sdf, ncf / 0.3 if ncf >= 0.6 else sdf if ncf > 0.3 else 0

    def maps(self, S):
        values = [self.factors(pixel, S[pixel]) for pixel in np.ndindex(S.shape)]
        return np.transpose(values).reshape(3, *S.shape)


def nipcnn(
    S, epsilon, reach, *, spacing=1, mask=True, steps=30, max_substeps=None,
    beta=0.5, v_l=1, v_theta=2, tau_theta=10, kernel=None, states=None,
):  # fmt: skip
    K = inverse_distance(reach, spacing) if kernel is None else kernel
    epsilon, beta, v_l, v_theta, _ = np.broadcast_arrays(epsilon, beta, v_l, v_theta, S)
    hidden = np.where(mask, S, np.nan)
    around = Neighbourhoods(hidden, epsilon, reach, spacing)
    coherent = around.maps(hidden)[0] >= 0.5
    unfired, frames = np.ones(S.shape, bool) & mask, []
    for n in range(1, steps + 1):
        threshold = v_theta * np.exp(-n / tau_theta)
        wave, substeps = unfired & coherent & (threshold <= S), 0
        L, theta = np.zeros(S.shape), threshold.copy()
        while substeps != max_substeps:
            N, weighted, joining = convolve(wave, K), convolve(wave * S, K), []
            touching = ndimage.maximum_filter(wave, 3, mode="constant") & unfired & ~wave
            for pixel in map(tuple, np.argwhere(touching)):
                level = weighted[pixel] / N[pixel]
                if abs(S[pixel] - level) <= epsilon[pixel]:
                    nif = around.factors(pixel, level)[2]
                    linking = nif * v_l[pixel] * N[pixel]
                    if nif >= 1 and S[pixel] * (1 + beta[pixel] * linking) >= threshold[pixel]:
                        joining.append(pixel)
                        L[pixel], theta[pixel] = linking, threshold[pixel]
            if not joining:
                break
            wave[tuple(np.transpose(joining))] = True
            threshold, substeps = threshold - epsilon, substeps + 1
        unfired &= ~wave
        frames.append(wave)
        keep(states, F=S, L=L, U=S * (1 + beta * L), theta=theta, Y=wave)
    return np.array(frames)


def blobs(rng, shape):
    """Smooth patches at a few levels, with a little noise: a stimulus on which waves travel."""
    smooth = ndimage.gaussian_filter(rng.random(shape), 2.5)
    levels = np.digitize(smooth, np.quantile(smooth, [0.3, 0.6, 0.85]))
    image = rng.permutation([0.15, 0.35, 0.6, 0.85])[levels] + rng.normal(0, 0.03, shape)
    return image.clip(0, 1).astype(np.float32).astype(float)


def assert_same_pulses(pulses, frames):
    """Float32 may move a pulse in five hundred."""
    ours = np.array(list(pulses.frames()))
    assert ours.shape == frames.shape
    assert (ours != frames).sum() <= 0.002 * frames.sum()
