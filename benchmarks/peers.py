"""The classic methods, each with the one setting that scores best on its set."""

import doxapy
import numpy as np
from scipy import ndimage
from skimage import feature, filters, morphology, segmentation


def otsu_ink(page):
    return page <= filters.threshold_otsu(page)


def sauvola(page):
    return page <= filters.threshold_sauvola(page, window_size=41, k=0.2)


def isauvola(page):
    binary = np.empty_like(page)
    method = doxapy.Binarization(doxapy.Binarization.Algorithms.ISAUVOLA)
    method.initialize(page)
    method.to_binary(binary, {"window": 25, "k": 0.1})
    return binary == 0


def otsu_cells(image):
    smooth = ndimage.gaussian_filter(image.astype(float), 0.5)
    return smooth > filters.threshold_otsu(smooth)


def otsu_watershed(image):
    cells = ndimage.binary_fill_holes(
        morphology.remove_small_objects(otsu_cells(image), max_size=14)
    )
    depths = ndimage.gaussian_filter(ndimage.distance_transform_edt(cells), 1)
    peaks = feature.peak_local_max(depths, min_distance=7, labels=cells, exclude_border=False)
    markers = np.zeros(image.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-depths, markers, mask=cells)


def felzenszwalb(image):
    channel_axis = -1 if image.ndim == 3 else None
    return segmentation.felzenszwalb(image, 300, 1.2, 500, channel_axis=channel_axis)
