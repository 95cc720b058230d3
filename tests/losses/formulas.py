"""The papers' formulas in plain torch, SciPy and scikit-image. Each takes logits and one-hot labels."""

import numpy as np
import torch
from monai.losses.cldice import soft_skel
from scipy import ndimage
from skimage.morphology import skeletonize


def per_image(function, batch):
    images = [function(image.numpy() > 0.5) for image in batch.detach().flatten(0, 1)]
    return torch.from_numpy(np.stack(images)).view(batch.shape).to(batch.dtype)


def total(batch):
    return batch.flatten(2).sum(2)


def skeleton_recall(logits, target, thin=skeletonize):
    tubes = per_image(lambda mask: ndimage.binary_dilation(thin(mask), iterations=2), target) * target
    return -(total(logits.softmax(1) * tubes) + 1) / (total(tubes) + 1)


def centerline_cross_entropy(logits, target, depth=10):
    entropy = torch.nn.functional.cross_entropy(logits, target, reduction="none")[:, None]
    return sum((entropy * soft_skel(each, depth)).flatten(2).mean(2) for each in (target, logits.softmax(1)))


def centerline_boundary_dice(logits, target, depth=10):
    def weights(soft):
        mask = (soft > 0.5).to(soft.dtype)
        skeleton, distance = soft_skel(mask, depth), per_image(ndimage.distance_transform_edt, mask)
        largest = (distance * skeleton).amax(list(range(2, mask.ndim)), keepdim=True).clamp(min=1)
        inverse = ((largest - distance + 1) / largest) ** (1 if mask.ndim == 4 else 2)
        return (
            soft * distance.minimum(largest) / largest,
            soft * skeleton * distance / largest,
            soft * skeleton * inverse,
        )

    def share(inverse, radius, other_volume, other_radius):
        return (total(inverse * other_volume) + 1) / (total(inverse * other_radius.where(other_radius > 0, radius)) + 1)

    (volume, radius, inverse), (true_volume, true_radius, true_inverse) = weights(logits.softmax(1)), weights(target)
    precision, sensitivity = (
        share(inverse, radius, true_volume, true_radius),
        share(true_inverse, true_radius, volume, radius),
    )
    return 1 - 2 * precision * sensitivity / (precision + sensitivity + 1e-4)
