"""The widget that runs `foreground`, `objects` or `regions`."""

from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from napari.types import FullLayerData

import pulseseg
from pulseseg.napari._runner import Request, Runner


class SegmentWidget(Runner):
    def __init__(self, napari_viewer: Any) -> None:
        self._planes = CheckBox(
            name="planes",
            text="each plane alone",
            tooltip="The planes are time points or pages, not a volume.",
        )
        tasks = ("objects", "foreground", "regions")
        super().__init__(napari_viewer, "task", pulseseg, tasks, [self._planes])

    def extra_options(self) -> dict[str, Any]:
        return {"ndim": 2 if self._planes.value else 3}

    def work(self, request: Request) -> tuple[FullLayerData, str]:
        options = dict(request.options)
        ndim = min(options.pop("ndim"), len(request.shape))
        where: Any = {"spacing": request.spacing(ndim), "channel_axis": request.channel_axis}
        labels, tables, count = np.zeros(request.shape, np.int32), [], 0
        # Labels count on from one picture to the next, so that each has one row of features.
        for frame, index in enumerate(np.ndindex(request.shape[:-ndim])):
            image = np.asarray(request.image[index])
            mask = None if request.mask is None else request.mask[index]
            found = request.function(image, mask=mask, **where, **options)
            np.add(found, count, out=labels[index], where=found != 0)
            count += int(found.max())
            table = pulseseg.measure(labels[index], image, **where)
            tables.append(table | ({"frame": np.full_like(table["label"], frame)} if index else {}))
        features = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        features["index"] = features["label"]  # the column by which napari finds a label's row

        settings = {"name": f"{request.layer_name} {request.name}", "features": features}
        share = f"{np.count_nonzero(labels) / labels.size:.1%}"
        summary = f"{share if request.name == 'foreground' else count} {request.name}"
        return (labels, settings | request.placement, "labels"), summary
