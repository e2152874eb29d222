"""The files that `pulseseg model` writes: checked before the work, and each written whole."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

from pulseseg import viz
from pulseseg.io._atomic import atomic, check_outputs
from pulseseg.io._header import Layout
from pulseseg.io._pixels import Picture
from pulseseg.io._write import check_format, write_array, write_results
from pulseseg.viz._colours import plane_of

PLOTS = (".png", ".jpg", ".jpeg", ".svg", ".pdf")


@dataclass(frozen=True)
class Files:
    """Writers for one picture's results. Each does nothing if its path is None."""

    picture: Picture
    overwrite: bool
    plane: int | None = None

    def check(
        self,
        inputs: Iterable[Path | None],
        *,
        arrays: Iterable[Path | None] = (),
        frames: Path | None = None,
        others: Iterable[tuple[Path | None, tuple[str, ...]]] = (),
    ) -> None:
        """Refuse what could not be written. `others` pairs a path with the endings it may have."""
        plane_of(self.picture.shape, self.plane)
        paths = []
        for path, count in (*((path, 1) for path in arrays), (frames, 2)):
            if path:
                check_format(path, [Layout(self.picture.shape, count)])
                paths.append(path)
        for path, endings in others:
            if path:
                if path.suffix.lower() not in endings:
                    raise ValueError(f"{path}: this output is saved as {', '.join(endings)}")
                paths.append(path)
        if not paths:
            raise ValueError("name a file to write, as with -o")
        check_outputs(paths, inputs, overwrite=self.overwrite)

    def array(self, path: Path | None, make: Callable[[], np.ndarray]) -> None:
        if path:
            write_array(path, make(), self.picture.geometry, overwrite=self.overwrite)

    def frames(self, path: Path | None, frames: Iterable[np.ndarray], count: int) -> None:
        if path:
            if count == 0:
                raise ValueError(f"{path}: nothing fired, so there are no frames")
            layout = Layout(self.picture.shape, count, self.picture.geometry)
            write_results(path, frames, [layout], overwrite=self.overwrite)

    def other(self, path: Path | None, write: Callable[[Path], Any]) -> None:
        if path:
            with atomic(path, overwrite=self.overwrite) as draft:
                write(draft)

    def gif(self, path: Path | None, result: Any) -> None:
        self.other(path, lambda draft: viz.save_gif(result, draft, plane=self.plane))

    def plot(self, path: Path | None, draw: Callable[[Any], Any]) -> None:
        def write(draft: Path) -> None:
            figure = Figure((8, 5), dpi=130)
            draw(figure.subplots())
            figure.savefig(draft, bbox_inches="tight")

        self.other(path, write)
