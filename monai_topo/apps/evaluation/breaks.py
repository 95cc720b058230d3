"""Where a prediction misses the label's centerline: as a list, and as pictures."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import PIL.Image

from monai_topo.apps.evaluation.reading import LabelPair
from monai_topo.apps.evaluation.scoring import DescribedMask
from monai_topo.apps.pages import picture_address

LISTED_BREAKS = 5
_PIXELS = 512
# Background, label, centerline that is found, false centerline, missed centerline. Later ones are drawn on top.
_PALETTE = (0, 0, 0, 70, 70, 70, 190, 190, 190, 0, 150, 255, 255, 110, 0)
_LABEL, _FOUND, _FALSE, _MISSED = 1, 2, 3, 4
# The axes that point right and up in each projection.
_PROJECTIONS = {"x →, y ↑": (0, 1), "x →, z ↑": (0, 2), "y →, z ↑": (1, 2)}
_KINDS = ("missed whole", "missed end", "gap")


class Break(NamedTuple):
    """A connected stretch of missed centerline. ``voxel`` is its middle in the label's file, ``world`` in RAS mm."""

    label: int
    kind: str
    length: float
    voxel: list[int]
    world: list[float] | None


def largest_breaks(prediction: DescribedMask, label: DescribedMask, value: int, pair: LabelPair) -> list[Break]:
    graph = label.skeleton
    missed = ~prediction.runs.contains(graph.voxels)
    if not missed.any():
        return []
    piece, links_out = graph.pieces(missed)
    lengths, breaks = np.bincount(piece, graph.walk[1][missed]), []
    for number in np.argsort(-lengths, kind="stable")[:LISTED_BREAKS]:
        voxels = graph.voxels[missed][piece == number]
        world = pair.grid.to_world(voxels[np.linalg.norm(voxels - voxels.mean(0), axis=1).argmin()])
        voxel = np.linalg.solve(pair.stored.affine, [*world, 1])[: voxels.shape[1]].round().astype(int).tolist()
        place = world.round(1).tolist() if pair.has_world else None
        breaks.append(Break(value, _KINDS[min(links_out[number], 2)], round(float(lengths[number]), 2), voxel, place))
    return breaks


class CenterlinePictures:
    """The classes of one case, drawn into one picture, or into three projections of a volume."""

    def __init__(self, pair: LabelPair) -> None:
        shape = np.array(pair.grid.shape)
        self._extents = shape * pair.grid.spacing
        self._scales = np.minimum(1, _PIXELS * self._extents / self._extents.max() / shape)
        self._axes = _PROJECTIONS if len(shape) == 3 else {"x →, y ↓": (0, 1)}
        sides = ((shape - 1) * self._scales).astype(int) + 1
        self._canvases = {name: np.zeros(sides[[up, right]], np.uint8) for name, (right, up) in self._axes.items()}

    def _draw(self, voxels: np.ndarray, colour: int) -> None:
        pixels = (voxels * self._scales).astype(np.int32).T
        for name, (right, up) in self._axes.items():
            canvas = self._canvases[name]
            canvas[pixels[up], pixels[right]] = np.maximum(canvas[pixels[up], pixels[right]], colour)

    def add(self, prediction: DescribedMask, label: DescribedMask) -> None:
        true, predicted = label.skeleton.voxels, prediction.skeleton.voxels
        self._draw((label.surface if len(self._axes) > 1 else label.runs).voxels(), _LABEL)
        self._draw(true, _FOUND)
        self._draw(predicted[~label.runs.contains(predicted)], _FALSE)
        self._draw(true[~prediction.runs.contains(true)], _MISSED)

    def addresses(self) -> dict[str, str]:
        """Each picture by its caption, with square pixels."""
        pictures = {}
        for name, axes in self._axes.items():
            picture = PIL.Image.fromarray(self._canvases[name][:: -1 if len(self._axes) > 1 else 1])
            picture.putpalette(_PALETTE)
            extents = self._extents[list(axes)]
            width, height = np.ceil(extents * (picture.size / extents).max() - 1e-6).astype(int)
            pictures[name] = picture_address(picture.resize((width, height), PIL.Image.Resampling.NEAREST), "png")
        return pictures
