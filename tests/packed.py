"""Generated cells that fill an image."""

import numpy as np
from scipy import ndimage, spatial


def packed_cells(seed=0, shape=(256, 256), size=28, wall=1.5, noise=0.1, gaps=0.0, spacing=None):
    """Voronoi cells with walls of height 1, of which a fraction is missing; and their labels."""
    rng = np.random.default_rng(seed)
    spacing = np.ones(len(shape)) if spacing is None else np.array(spacing)
    lattice = np.meshgrid(*(np.arange(size / 2, extent, size) for extent in shape * spacing))
    centres = np.reshape(lattice, (len(shape), -1)).T
    centres = centres + rng.uniform(-0.33, 0.33, centres.shape) * size
    places = np.indices(shape).reshape(len(shape), -1).T * spacing
    distances, nearest = spatial.KDTree(centres).query(places, 2)
    across = np.linalg.norm(centres[nearest[:, 0]] - centres[nearest[:, 1]], axis=1)
    depths = np.diff(distances**2)[:, 0] / (2 * across)
    walls = np.exp(-((depths / wall) ** 2)).reshape(shape)
    field = ndimage.gaussian_filter(rng.normal(size=shape), size / 16 / spacing)
    image = walls * (field >= np.quantile(field, gaps)) + rng.normal(0, noise, shape)
    return image, nearest[:, 0].reshape(shape) + 1
