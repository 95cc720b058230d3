"""Transforms for MONAI pipelines, each in an array form and a dictionary form."""

from monai_topo.transforms.center_of_mass import (
    CenterOfMassInit,
    CenterOfMassInitD,
    CenterOfMassInitd,
    CenterOfMassInitDict,
)
from monai_topo.transforms.pyramid import (
    MultiResolutionPyramid,
    MultiResolutionPyramidD,
    MultiResolutionPyramidd,
    MultiResolutionPyramidDict,
)
from monai_topo.transforms.register_affine import RegisterAffine, RegisterAffineD, RegisterAffined, RegisterAffineDict
from monai_topo.transforms.skeleton import Skeletonize, SkeletonizeD, Skeletonized, SkeletonizeDict

__all__ = [
    "CenterOfMassInit",
    "CenterOfMassInitD",
    "CenterOfMassInitDict",
    "CenterOfMassInitd",
    "MultiResolutionPyramid",
    "MultiResolutionPyramidD",
    "MultiResolutionPyramidDict",
    "MultiResolutionPyramidd",
    "RegisterAffine",
    "RegisterAffineD",
    "RegisterAffineDict",
    "RegisterAffined",
    "Skeletonize",
    "SkeletonizeD",
    "SkeletonizeDict",
    "Skeletonized",
]
