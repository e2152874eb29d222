"""The classic methods, each with the one setting that scores best on its set."""

import cv2
import doxapy
import numpy as np
from scipy import ndimage
from skimage import color, feature, filters, morphology, segmentation


def _doxa(page, algorithm, **settings):
    binary = np.empty_like(page)
    method = doxapy.Binarization(getattr(doxapy.Binarization.Algorithms, algorithm))
    method.initialize(page)
    method.to_binary(binary, settings)
    return binary == 0


def isauvola(page):
    return _doxa(page, "ISAUVOLA", window=25, k=0.1)


def sauvola(page):
    return _doxa(page, "SAUVOLA", window=41, k=0.2)


def otsu_watershed(image):
    return watershed(image.astype(float), 0.5, 7)


def felzenszwalb(image):
    channel_axis = -1 if image.ndim == 3 else None
    return segmentation.felzenszwalb(image, 300, 1.2, 500, channel_axis=channel_axis)


def _gray(image):
    return image.mean(axis=-1) if image.shape[-1] == 3 else image.astype(float)


def _flattened(gray, width):
    return gray - ndimage.uniform_filter(gray, width)


def _above_otsu(gray, sigma):
    smooth = ndimage.gaussian_filter(gray, sigma)
    return smooth > filters.threshold_otsu(smooth)


def watershed(gray, sigma, apart, spacing=None):
    """Otsu on bright objects, hole filling, and a watershed on the distance map."""
    sigmas = sigma if spacing is None else sigma * min(spacing) / np.array(spacing)
    cells = morphology.remove_small_objects(_above_otsu(gray, sigmas), max_size=14)
    cells = ndimage.binary_fill_holes(cells)
    depths = ndimage.gaussian_filter(ndimage.distance_transform_edt(cells, spacing), 1)
    peaks = feature.peak_local_max(depths, min_distance=apart, labels=cells, exclude_border=False)
    markers = np.zeros(gray.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-depths, markers, mask=cells)


def _darker_than_nearby(image, sign):
    smooth = ndimage.gaussian_filter(sign * _gray(image), 0.5)
    return ndimage.label(ndimage.binary_opening(_flattened(smooth, 9) > 0.15 * smooth.std()))[0]


# For each set: a name, and a function of the image and its polarity, 1 for bright and -1 for dark.
TUNED = {
    "documents": ("ISauvola", lambda image, sign: isauvola(image)),
    "nuclei": ("Otsu, watershed", lambda image, sign: otsu_watershed(image)),
    "stained": (
        "flattened, Otsu, watershed",
        lambda image, sign: watershed(_flattened(sign * _gray(image), 101), 0.5, 12),
    ),
    "tissue": (
        "haematoxylin, Otsu, watershed",
        lambda image, sign: watershed(color.rgb2hed(image)[..., 0], 0.5, 12),
    ),
    "particles": ("Otsu, watershed", lambda image, sign: watershed(sign * _gray(image), 3, 20)),
    "bacteria": ("local mean", _darker_than_nearby),
    "embryos": (
        "Otsu, watershed",
        lambda image, sign: watershed(image.astype(float), 2, 7, (1.75, 0.8, 0.8)),
    ),
    "debris": (
        "flattened, Otsu",
        lambda image, sign: _above_otsu(_flattened(_gray(image), 201), 1.5),
    ),
    "plants": ("2G − R − B, Otsu", lambda image, sign: _above_otsu(image @ (-1.0, 2, -1), 1)),
}


def polarity_of(image, truth):
    gray = _gray(image)
    around = ndimage.binary_dilation(truth > 0, iterations=4) & (truth == 0)
    return 1 if gray[truth > 0].mean() > gray[around].mean() else -1


def opencv_threshold(page):
    return cv2.adaptiveThreshold(page, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 41, 22)


def opencv_watershed(image):
    smooth = cv2.GaussianBlur(image, (3, 3), 0.5)
    cells = cv2.threshold(smooth, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1]
    depths = cv2.GaussianBlur(cv2.distanceTransform(cells, cv2.DIST_L2, 3), (5, 5), 1)
    peaks = (depths >= cv2.dilate(depths, np.ones((15, 15)))) & (depths > 1.5)
    markers = cv2.connectedComponents(cv2.dilate(peaks.view(np.uint8), np.ones((3, 3))))[1]
    markers = np.where(cells, markers + (markers > 0), 1).astype(np.int32)
    cv2.watershed(cv2.cvtColor(cells * 255, cv2.COLOR_GRAY2BGR), markers)
    return np.maximum(markers - 1, 0)
