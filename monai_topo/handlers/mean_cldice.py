"""clDice in Ignite workflows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from monai.handlers import IgniteMetricHandler
from monai.utils import MetricReduction

from monai_topo.metrics import ClDiceMetric


def _unchanged(output: Any) -> Any:
    return output


class MeanClDice(IgniteMetricHandler):
    """``ClDiceMetric`` over an epoch, used as MONAI's ``MeanDice`` is.

    Args:
        output_transform: takes ``(y_pred, y)`` from the engine's output: ``from_engine(["pred", "label"])``.
        save_details: whether to keep each case's scores in ``engine.state.metric_details``, for ``MetricsSaver``.
            The other arguments are those of ``ClDiceMetric``.
    """

    def __init__(
        self,
        include_background: bool = False,
        reduction: MetricReduction | str = MetricReduction.MEAN,
        num_classes: int | None = None,
        output_transform: Callable[[Any], Any] = _unchanged,
        save_details: bool = True,
        ignore_empty: bool = True,
        skeleton: str = "topological",
    ) -> None:
        metric = ClDiceMetric(
            include_background, reduction, ignore_empty=ignore_empty, num_classes=num_classes, skeleton=skeleton
        )
        super().__init__(metric_fn=metric, output_transform=output_transform, save_details=save_details)
