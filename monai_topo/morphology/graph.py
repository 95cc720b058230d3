"""A skeleton as a graph of touching voxels."""

from __future__ import annotations

from functools import cached_property
from itertools import product

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph


class SkeletonGraph:
    """The (N, d) voxels of a skeleton, which must be in C order, in a grid of ``shape`` and ``spacing``."""

    def __init__(self, voxels: np.ndarray, shape: tuple[int, ...], spacing: np.ndarray) -> None:
        self.voxels, self.shape, self.spacing, self.points = voxels, shape, spacing, voxels * spacing

    def __len__(self) -> int:
        return len(self.voxels)

    @property
    def voxel_side(self) -> float:
        return float(self.spacing.prod() ** (1 / len(self.shape)))

    @cached_property
    def links(self) -> np.ndarray:
        """(2, E): each pair of touching voxels, once."""
        strides = np.cumprod([1, *(size + 1 for size in self.shape[:0:-1])])[::-1]  # A gap keeps rows apart.
        flat, steps = self.voxels @ strides, np.array(list(product((-1, 0, 1), repeat=len(strides)))) @ strides
        wanted = flat + steps[steps > 0, None]
        found = np.minimum(np.searchsorted(flat, wanted), len(flat) - 1)
        step, first = np.nonzero(flat[found] == wanted)
        return np.stack([first, found[step, first]])

    def _adjacency(self, links: np.ndarray, size: int) -> sparse.csr_matrix:
        return sparse.csr_matrix((np.ones(links.shape[1], np.int8), tuple(links)), (size, size))

    def pieces(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The connected pieces among the ``chosen`` voxels: each such voxel's piece, and each piece's links out."""
        ends = chosen[self.links]
        numbers = csgraph.connected_components(self._adjacency(self.links[:, ends.all(0)], len(self)), False)[1]
        kept, piece = np.unique(numbers[chosen], return_inverse=True)
        leaving = self.links[ends & ~ends[::-1]]
        return piece, np.bincount(numbers[leaving], minlength=len(self))[kept]

    def nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions and degrees of the end points and junctions. Touching junction voxels make one junction."""
        neighbours = np.bincount(self.links.ravel(), minlength=len(self))
        piece, degrees = self.pieces(neighbours > 2)
        sums = [np.bincount(piece, axis, len(degrees)) for axis in self.points[neighbours > 2].T]
        middles = np.column_stack(sums) / np.bincount(piece, minlength=len(degrees))[:, None]
        ends, is_node = self.points[neighbours == 1], degrees != 2
        return np.concatenate([ends, middles[is_node]]), np.concatenate([np.ones(len(ends), int), degrees[is_node]])

    @cached_property
    def walk(self) -> tuple[np.ndarray, np.ndarray]:
        """The voxels in an order that follows the branches, and the length of centerline that each voxel adds."""
        count = len(self)
        numbers = csgraph.connected_components(self._adjacency(self.links, count), False)[1]
        roots = np.unique(numbers, return_index=True)[1]
        chain = np.stack([roots[:-1], roots[1:]])  # One walk then reaches every component.
        order, parents = csgraph.depth_first_order(self._adjacency(np.hstack([self.links, chain]), count), 0, False)
        lengths = np.linalg.norm(self.points - self.points[np.maximum(parents, 0)], axis=1)
        lengths[roots] = self.voxel_side
        return order, lengths

    def even_points(self, count: int) -> np.ndarray:
        """(count, d) positions at equal distances along the centerlines."""
        order, lengths = self.walk
        travelled = np.cumsum(lengths[order])
        return self.points[order[np.searchsorted(travelled, (np.arange(count) + 0.5) / count * travelled[-1])]]
