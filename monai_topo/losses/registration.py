"""The training objective of C2FViT."""

from __future__ import annotations

import torch
from torch.nn.modules.loss import _Loss

from monai_topo.geometry.fields import voxel_positions, warp_by_ddf
from monai_topo.losses.ncc import MultiResolutionNCCLoss
from monai_topo.utils.checks import require_batch, working_precision
from monai_topo.utils.limits import LARGEST_LABEL


def _label_count(label_maps: torch.Tensor) -> int:
    low, high, fraction = torch.stack([*label_maps.aminmax(), label_maps.frac().amax()]).tolist()
    if not 0 <= low <= high <= LARGEST_LABEL or fraction:
        raise ValueError(
            f"Channels 2 and 3 of target have values in [{low:g}, {high:g}]; expected label maps of whole numbers "
            f"from 0 to {LARGEST_LABEL}. Resample labels with mode='nearest'."
        )
    return int(high) + 1


def _label_dice_loss(ddf: torch.Tensor, label_maps: torch.Tensor) -> torch.Tensor:
    """The Dice loss of the linearly warped one-hot moving labels, averaged over each sample's labels above 0.

    Each voxel draws on its 2^d surrounding voxels alone, so the cost does not grow with the number of labels.
    """
    count, fixed = _label_count(label_maps), label_maps[:, 1].flatten(1).long()
    # A border of background stands for everything outside.
    moving = torch.nn.functional.pad(label_maps[:, 0].long(), [1] * (2 * ddf.shape[1]))
    index, corners = torch.zeros_like(fixed), [(0, ddf.new_ones(()))]
    for axis, position in enumerate(voxel_positions(ddf), start=1):
        size, stride = moving.shape[axis], moving.shape[axis + 1 :].numel()
        position = (position.flatten(1) + 1).clamp(0, size - 1)
        below = position.detach().nan_to_num().floor().clamp(max=size - 2)
        index, above = index + below.long() * stride, position - below
        sides = ((0, 1 - above), (stride, above))
        corners = [(offset + step, weight * share) for offset, weight in corners for step, share in sides]
    # Bin 2 l holds the volume of label l that misses the fixed label, and bin 2 l + 1 the volume that meets it.
    moving, bins = moving.flatten(1), ddf.new_zeros(len(ddf), 2 * count)
    for offset, weight in corners:
        labels = moving[:, offset:].gather(1, index)
        bins = bins + torch.zeros_like(bins).scatter_add(1, 2 * labels + (labels == fixed), weight)
    missed, overlap = bins.view(-1, count, 2)[:, 1:].unbind(2)
    moving_sizes, fixed_sizes = (_label_sizes(labels, count).to(ddf.dtype) for labels in (moving, fixed))
    present = (moving_sizes + fixed_sizes).sign()
    losses = 1 - 2 * overlap / (missed + overlap + fixed_sizes).clamp(min=1)
    return ((losses * present).sum(1) / present.sum(1).clamp(min=1)).mean()


def _label_sizes(labels: torch.Tensor, count: int) -> torch.Tensor:
    # bincount would wait on the device.
    return labels.new_zeros(len(labels), count).scatter_add_(1, labels, labels.new_ones(()).expand_as(labels))[:, 1:]


class RegistrationLoss(_Loss):
    """Warps the moving image, and adds ``label_weight`` times the Dice loss of the labels to the NCC loss.

    Args:
        spatial_dims: 2 or 3.
        label_weight: the weight of the Dice term, where ``target`` has label maps.
        kernel_size: as in ``MultiResolutionNCCLoss``.
        levels: as in ``MultiResolutionNCCLoss``.
    """

    def __init__(self, spatial_dims: int = 3, label_weight: float = 0.5, kernel_size: int = 7, levels: int = 3) -> None:
        super().__init__()
        if not label_weight >= 0:
            raise ValueError(f"label_weight must be at least 0, got {label_weight}.")
        self.similarity = MultiResolutionNCCLoss(spatial_dims, kernel_size, levels)
        self.spatial_dims, self.label_weight = spatial_dims, label_weight

    def forward(self, ddf: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        """
        Args:
            ddf: (B, spatial_dims, H, W[, D]) displacements in voxels, as MONAI's ``Warp`` takes them.
            target: the channels (moving, fixed), or (moving, fixed, moving label map, fixed label map).
        """
        require_batch("ddf", ddf, self.spatial_dims)
        require_batch("target", target, self.spatial_dims)
        if target.shape[1] not in (2, 4):
            raise ValueError(
                f"target has {target.shape[1]} channels; expected (moving, fixed), or (moving, fixed, moving label "
                "map, fixed label map). Join them with ConcatItemsd."
            )
        expected = (len(target), self.spatial_dims, *target.shape[2:])
        if ddf.shape != expected:
            raise ValueError(f"ddf has shape {tuple(ddf.shape)}; expected {expected}, on the grid of target.")
        ddf = working_precision(ddf)
        target = working_precision(target).to(ddf.dtype)
        loss = self.similarity(warp_by_ddf(target[:, :1], ddf), target[:, 1:2])
        if target.shape[1] == 4 and self.label_weight:
            loss = loss + self.label_weight * _label_dice_loss(ddf, target[:, 2:].detach())
        return loss
