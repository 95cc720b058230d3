"""clDice and C2FViT for MONAI: losses and metrics for tubular structures, and affine registration."""

from monai_topo import data, geometry, io, morphology
from monai_topo.handlers import MeanBettiError, MeanClDice, MeanEulerError, MeanJunctionF1, MeanStreetMoverDistance
from monai_topo.losses import (
    CenterlineBoundaryDiceLoss,
    CenterlineCrossEntropyLoss,
    MultiResolutionNCCLoss,
    RegistrationLoss,
    SkeletonRecallLoss,
    SoftclDiceLoss,
    SoftDiceclDiceLoss,
)
from monai_topo.metrics import (
    BettiErrorMetric,
    ClDiceMetric,
    EulerErrorMetric,
    JunctionF1Metric,
    StreetMoverDistanceMetric,
)
from monai_topo.networks import AffinePrediction, C2FViTAffine
from monai_topo.registration import AffineResult, register
from monai_topo.transforms import (
    CenterOfMassInit,
    CenterOfMassInitD,
    CenterOfMassInitd,
    CenterOfMassInitDict,
    MultiResolutionPyramid,
    MultiResolutionPyramidD,
    MultiResolutionPyramidd,
    MultiResolutionPyramidDict,
    RegisterAffine,
    RegisterAffineD,
    RegisterAffined,
    RegisterAffineDict,
    Skeletonize,
    SkeletonizeD,
    Skeletonized,
    SkeletonizeDict,
)

__version__ = "0.1.0"

__all__ = [
    "AffinePrediction",
    "AffineResult",
    "BettiErrorMetric",
    "C2FViTAffine",
    "CenterOfMassInit",
    "CenterOfMassInitD",
    "CenterOfMassInitDict",
    "CenterOfMassInitd",
    "CenterlineBoundaryDiceLoss",
    "CenterlineCrossEntropyLoss",
    "ClDiceMetric",
    "EulerErrorMetric",
    "JunctionF1Metric",
    "MeanBettiError",
    "MeanClDice",
    "MeanEulerError",
    "MeanJunctionF1",
    "MeanStreetMoverDistance",
    "MultiResolutionNCCLoss",
    "MultiResolutionPyramid",
    "MultiResolutionPyramidD",
    "MultiResolutionPyramidDict",
    "MultiResolutionPyramidd",
    "RegisterAffine",
    "RegisterAffineD",
    "RegisterAffineDict",
    "RegisterAffined",
    "RegistrationLoss",
    "SkeletonRecallLoss",
    "Skeletonize",
    "SkeletonizeD",
    "SkeletonizeDict",
    "Skeletonized",
    "SoftDiceclDiceLoss",
    "SoftclDiceLoss",
    "StreetMoverDistanceMetric",
    "data",
    "geometry",
    "io",
    "morphology",
    "register",
]
