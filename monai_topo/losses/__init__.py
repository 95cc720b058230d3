"""Losses for tubular structures and for registration."""

from monai_topo.losses.centerline_boundary_dice import CenterlineBoundaryDiceLoss
from monai_topo.losses.centerline_cross_entropy import CenterlineCrossEntropyLoss
from monai_topo.losses.cldice import SoftclDiceLoss, SoftDiceclDiceLoss
from monai_topo.losses.ncc import MultiResolutionNCCLoss
from monai_topo.losses.registration import RegistrationLoss
from monai_topo.losses.skeleton_recall import SkeletonRecallLoss

__all__ = [
    "CenterlineBoundaryDiceLoss",
    "CenterlineCrossEntropyLoss",
    "MultiResolutionNCCLoss",
    "RegistrationLoss",
    "SkeletonRecallLoss",
    "SoftDiceclDiceLoss",
    "SoftclDiceLoss",
]
