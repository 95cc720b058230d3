"""Networks for affine registration and for vessel segmentation."""

from monai_topo.networks.affine_network import AffinePrediction, ExpectedInput
from monai_topo.networks.c2fvit import C2FViTAffine
from monai_topo.networks.convolutional_affine import ConvNetAffine, VTNAffine
from monai_topo.networks.template_c2fvit import TemplateC2FViT
from monai_topo.networks.vessel_fcn import VesselFCN

__all__ = [
    "AffinePrediction",
    "C2FViTAffine",
    "ConvNetAffine",
    "ExpectedInput",
    "TemplateC2FViT",
    "VTNAffine",
    "VesselFCN",
]
