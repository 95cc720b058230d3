"""Masks and label maps as runs of equal voxels, so that later steps cost in proportion to the structure alone."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch

from monai_topo.utils.checks import host_array, memory_axes

# Voxels read at a time: the temporary arrays stay in cache, and a probability map is refused at its first block.
_BLOCK = 1 << 19


@dataclass(frozen=True)
class Runs:
    """The non-zero runs of an image, in the order of its memory, whichever that is. No run leaves its row.

    Attributes:
        shape: the image's shape.
        axes: its axes from the slowest in memory to the fastest. Flat indices count in ``image.transpose(axes)``.
        starts: the flat index of each run's first voxel, ascending.
        stops: the flat index after its last.
        labels: its value.
    """

    shape: tuple[int, ...]
    axes: tuple[int, ...]
    starts: np.ndarray
    stops: np.ndarray
    labels: np.ndarray

    @property
    def stored_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.axes)

    def __len__(self) -> int:
        return len(self.starts)

    def of_label(self, label: int) -> Runs:
        """The mask of one label; that of 0 is the background."""
        if label == 0:
            return self._background()
        chosen = self.labels == label
        return Runs(self.shape, self.axes, self.starts[chosen], self.stops[chosen], self.labels[chosen])

    def _background(self) -> Runs:
        row = self.stored_shape[-1]
        row_starts = np.arange(0, np.prod(self.shape), row)
        starts = np.sort(np.concatenate([row_starts, self.stops]), kind="stable")
        stops = np.sort(np.concatenate([row_starts + row, self.starts]), kind="stable")
        return self.with_runs(starts, stops)

    @property
    def volume(self) -> int:
        return int((self.stops - self.starts).sum())

    def with_runs(self, starts: np.ndarray, stops: np.ndarray) -> Runs:
        """A mask on the same grid. Runs of no length are left out."""
        kept = starts < stops
        return replace(self, starts=starts[kept], stops=stops[kept], labels=np.ones(np.count_nonzero(kept), bool))

    def voxels(self) -> np.ndarray:
        """(N, ndim): every voxel, in the order of memory."""
        lengths = self.stops - self.starts
        flat = np.repeat(self.stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
        return np.column_stack(np.unravel_index(flat, self.stored_shape))[:, np.argsort(self.axes)]

    def cropped(self) -> tuple[Runs, np.ndarray]:
        """The same runs in their bounding box, and where that box begins."""
        from monai_topo.morphology.run_kernels import crop_runs

        if not len(self):
            return self, np.zeros(len(self.shape), np.int64)
        starts, stops, corner, shape = crop_runs(self.starts, self.stops, *self.stored_shape[-2:])
        places = [self.axes.index(axis) - len(self.axes) for axis in range(len(self.axes))]
        part = Runs(tuple(shape[place] for place in places), self.axes, starts, stops, self.labels)
        return part, np.array([corner[place] for place in places])

    def first_voxels(self) -> np.ndarray:
        """(ndim, R): where each run starts. It goes on along ``axes[-1]``."""
        return np.stack(np.unravel_index(self.starts, self.stored_shape))[np.argsort(self.axes)]

    def contains(self, voxels: np.ndarray) -> np.ndarray:
        """Whether each of the (N, ndim) voxels lies in a run."""
        from monai_topo.morphology.run_kernels import runs_contain

        flat = np.ravel_multi_index(tuple(voxels[:, axis] for axis in self.axes), self.stored_shape)
        return runs_contain(self.starts, self.stops, flat)

    def to_mask(self) -> np.ndarray:
        edges = np.concatenate([[0], np.column_stack([self.starts, self.stops]).ravel(), [np.prod(self.shape)]])
        flat = np.repeat(np.arange(len(edges) - 1) % 2 == 1, np.diff(edges))
        return flat.reshape(self.stored_shape).transpose(np.argsort(self.axes))


def _advice(array: np.ndarray, classes: int, label_map_advice: str) -> str:
    if np.isnan(array).any():
        return "Replace NaN first, and check that the network has not diverged."
    if array.min() < 0 or np.any(array % 1):
        return "Threshold probabilities or logits first, with AsDiscreted(keys=..., threshold=0.5) or argmax=True."
    if np.all((array == 0) | (array == 255)):
        return "Add AsDiscreted(keys=..., threshold=0.5) for a 0/255 mask."
    return label_map_advice if classes == 2 else "Raise num_classes, or renumber the labels."


def _are_labels(values: np.ndarray, classes: int) -> bool:
    if classes == 2:
        return not np.count_nonzero(values != 1)
    return bool(np.all((values > 0) & (values < classes) & (values.dtype.kind != "f" or values == values.round())))


def find_runs(image: np.ndarray | torch.Tensor, name: str, classes: int = 2, label_map_advice: str = "") -> Runs:
    """Read a mask, or a label map with values below ``classes``, in one pass.

    Raises:
        ValueError: for any other value, with ``name`` and, for a label map in place of a mask, ``label_map_advice``.
    """
    array = host_array(image)
    axes = memory_axes(array.shape, array.strides)
    rows = array.transpose(axes).reshape(-1, array.shape[axes[-1]])
    step = max(1, _BLOCK // rows.shape[1])
    starts, stops, labels = [], [], []
    for first in range(0, len(rows), step):
        block = rows[first : first + step].ravel()
        is_edge = np.empty(block.size + 1, bool)
        np.not_equal(block[1:], block[:-1], out=is_edge[1:-1])
        is_edge[:: rows.shape[1]] = True
        edges = is_edge.nonzero()[0]
        values = block[edges[:-1]]
        filled = (values != 0).nonzero()[0]
        values = values[filled]
        if not _are_labels(values, classes):
            expected = "a binary mask" if classes == 2 else f"labels 0 to {classes - 1}"
            raise ValueError(
                f"{name} has values in [{float(array.min()):g}, {float(array.max()):g}]; "
                f"expected {expected}. {_advice(array, classes, label_map_advice)}"
            )
        starts.append(edges[filled] + first * rows.shape[1])
        stops.append(edges[filled + 1] + first * rows.shape[1])
        labels.append(values)
    return Runs(array.shape, axes, np.concatenate(starts), np.concatenate(stops), np.concatenate(labels))


def runs_of_mask(mask: np.ndarray | torch.Tensor) -> Runs:
    """Check and read the argument of a public function that takes one mask."""
    mask = host_array(mask)
    if mask.ndim not in (2, 3) or not mask.size:
        raise ValueError(
            f"mask has shape {mask.shape}; expected (H, W) or (H, W, D), with no empty axis. "
            "Pass one sample and channel at a time."
        )
    return find_runs(mask, "mask", label_map_advice="For a label map, pass one class at a time: mask == label.")
