"""Skeletons and Betti numbers, as functions on tensors."""

from monai_topo.morphology.betti import betti_numbers
from monai_topo.morphology.soft import soft_skeleton
from monai_topo.morphology.thinning import skeletonize

__all__ = ["betti_numbers", "skeletonize", "soft_skeleton"]
