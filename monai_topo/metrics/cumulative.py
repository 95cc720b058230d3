"""The base of this package's cumulative metrics."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from monai.metrics import CumulativeIterationMetric
from monai.metrics.utils import do_metric_reduction
from monai.utils import MetricReduction


class PerClassMetric(CumulativeIterationMetric):
    """Keeps one (N, C) buffer of the scores that ``compute`` gives, and reduces it as ``DiceMetric`` does."""

    def __init__(
        self,
        compute: Callable[..., torch.Tensor],
        include_background: bool,
        reduction: MetricReduction | str,
        get_not_nans: bool,
        ignore_empty: bool,
        num_classes: int | None,
    ) -> None:
        super().__init__()
        self._compute, self.reduction, self.get_not_nans = compute, MetricReduction(reduction), get_not_nans
        self.include_background, self.ignore_empty, self.num_classes = include_background, ignore_empty, num_classes

    def __call__(self, y_pred: Any, y: Any = None, **kwargs: Any) -> Any:
        if y is None:
            raise ValueError(f"{self} needs the labels too: call it as metric(y_pred, y).")
        if len(y_pred) != len(y) or not len(y):
            raise ValueError(f"y_pred has {len(y_pred)} cases and y has {len(y)}; expected as many, and at least one.")
        return super().__call__(y_pred, y, **kwargs)

    def _compute_tensor(self, y_pred: torch.Tensor, y: torch.Tensor | None = None, **kwargs: Any) -> torch.Tensor:
        return self._compute(y_pred, y, self.include_background, self.ignore_empty, self.num_classes, **kwargs)

    def aggregate(
        self, reduction: MetricReduction | str | None = None
    ) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
        """Reduce the scores since the last ``reset``, of all ranks. NaN is left out.

        Args:
            reduction: overrides the one given to the constructor.
        """
        scores = self.get_buffer()
        if scores is None:
            raise ValueError(f"{self} has no scores to aggregate. Call it on a prediction and a label first.")
        reduced, not_nans = do_metric_reduction(scores, reduction or self.reduction)
        return (reduced, not_nans) if self.get_not_nans else reduced

    def _sync(self) -> None:
        # MONAI's version returns at once on a rank without cases, and the other ranks wait for it for ever.
        if self._synced or not (dist.is_available() and dist.is_initialized()):
            return super()._sync()
        own = torch.stack(self._buffers[0]) if self._buffers else None
        ranks: list[torch.Tensor | None] = [None] * dist.get_world_size()
        dist.all_gather_object(ranks, None if own is None else own.cpu())
        scores = [rank for rank in ranks if rank is not None]
        self._synced_tensors = [torch.cat(scores).to("cpu" if own is None else own.device)] if scores else None
        self._synced = True
