"""Synthetic vessels and heads, for demonstrations, tests and training."""

from monai_topo.data.heads import create_head_phantom
from monai_topo.data.poses import random_thetas
from monai_topo.data.vessels import create_vessel_tree

__all__ = ["create_head_phantom", "create_vessel_tree", "random_thetas"]
