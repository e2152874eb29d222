"""Small images, and files of them as instruments and other programs write them."""

import numpy as np
import pydicom
import zarr
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from pulseseg.io._discover import source_at
from pulseseg.io._read import ReadOptions, open_image


def cells(seed=0, shape=(96, 128), count=6):
    """An 8-bit field of separate bright discs, and their labels."""
    rng = np.random.default_rng(seed)
    y, x = np.indices(shape)
    places = [
        (row, column) for row in range(16, shape[0], 32) for column in range(16, shape[1], 32)
    ]
    labels = np.zeros(shape, np.int32)
    for label, place in enumerate(sorted(rng.permutation(len(places))[:count]), 1):
        row, column = places[place] + rng.integers(-2, 3, 2)
        labels[np.hypot(y - row, x - column) < 9] = label
    image = 40 + 130 * (labels > 0) + rng.normal(0, 5, shape)
    return np.rint(image).astype(np.uint8), labels


def pictures_in(path, **reading):
    with open_image(source_at(path), ReadOptions(**reading)) as image:
        return list(image.pictures())


def dataset(**values):
    made = Dataset()
    for name, value in values.items():
        setattr(made, name, value)
    return made


def dicom(pixels, photometric="MONOCHROME2", **values):
    usual = {"SOPClassUID": uid.CTImageStorage, "SeriesInstanceUID": "1.2.3", "SeriesNumber": 3}
    made = dataset(**usual | values)
    made.file_meta = FileMetaDataset()
    made.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    return made


def save_dicom(path, made):
    path.parent.mkdir(exist_ok=True)
    pydicom.dcmwrite(path, made, enforce_file_format=True)
    return path


def save_series(folder, volume, *, step=(0, 0, 2.5), directions=(1, 0, 0, 0, 1, 0), **values):
    """A file a slice, without endings, under names and numbers that are not in their order."""
    prefix = len(list(folder.glob("*")))
    order = np.random.default_rng(0).permutation(len(volume)) + prefix
    return [
        save_dicom(
            folder / f"IM{number}",
            dicom(
                plane,
                ImagePositionPatient=list(np.add([10.0, 20.0, 30.0], np.multiply(step, depth))),
                ImageOrientationPatient=list(directions),
                PixelSpacing=[0.5, 0.75],
                InstanceNumber=int(number),
                **values,
            ),
        )
        for depth, (number, plane) in enumerate(zip(order, volume, strict=True))
    ]


def ome_zarr(path, array, axes, scale=None, units=None, version="0.5", chunks=64):
    """An image as the OME-NGFF specification lays it out. Its channels are DAPI and GFP."""
    kinds = {"t": "time", "c": "channel"}
    transforms = [{"type": "scale", "scale": scale or [1] * len(axes)}]
    multiscale = {
        "axes": [
            {"name": name, "type": kinds.get(name, "space")} | ({"unit": unit} if unit else {})
            for name, unit in zip(axes, units or [None] * len(axes), strict=True)
        ],
        "datasets": [{"path": "0", "coordinateTransformations": transforms}],
    }
    ome = {
        "multiscales": [multiscale],
        "omero": {"channels": [{"label": "DAPI"}, {"label": "GFP"}]},
    }
    if version == "0.6":
        ends = {"input": {"path": "0"}, "output": {"name": "physical"}}
        transforms[:] = [{"type": "sequence", "transformations": [*transforms], **ends}]
        turned = {"name": "atlas", "axes": multiscale["axes"][::-1]}
        physical = {"name": "physical", "axes": multiscale.pop("axes")}
        multiscale["coordinateSystems"] = [turned, physical]
    if version >= "0.5":
        group = zarr.create_group(path, attributes={"ome": ome | {"version": version}})
    else:
        multiscale["version"] = version
        group = zarr.create_group(path, attributes=ome, zarr_format=2)
    group.create_array("0", data=array, chunks=tuple(1 if a in kinds else chunks for a in axes))
    return path
