"""The metrics in Ignite workflows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from monai.handlers import IgniteMetricHandler
from monai.metrics import CumulativeIterationMetric
from monai.utils import MetricReduction

from monai_topo.metrics import (
    BettiErrorMetric,
    ClDiceMetric,
    EulerErrorMetric,
    JunctionF1Metric,
    StreetMoverDistanceMetric,
)


def _unchanged(output: Any) -> Any:
    return output


class MeanOverEpoch(IgniteMetricHandler):
    """Base of the handlers, which are used as MONAI's ``MeanDice`` is.

    Args:
        output_transform: takes ``(y_pred, y)`` from the engine's output: ``from_engine(["pred", "label"])``.
        save_details: whether to keep each case's scores in ``engine.state.metric_details``, for ``MetricsSaver``.
        options: these and the other arguments go to the handler's metric.
    """

    metric_type: Callable[..., CumulativeIterationMetric]

    def __init__(
        self,
        include_background: bool = False,
        reduction: MetricReduction | str = MetricReduction.MEAN,
        num_classes: int | None = None,
        output_transform: Callable[[Any], Any] = _unchanged,
        save_details: bool = True,
        **options: Any,
    ) -> None:
        metric = self.metric_type(include_background, reduction, num_classes=num_classes, **options)
        super().__init__(metric_fn=metric, output_transform=output_transform, save_details=save_details)


class MeanClDice(MeanOverEpoch):
    """``ClDiceMetric`` over an epoch."""

    metric_type = ClDiceMetric


class MeanBettiError(MeanOverEpoch):
    """``BettiErrorMetric`` over an epoch."""

    metric_type = BettiErrorMetric


class MeanEulerError(MeanOverEpoch):
    """``EulerErrorMetric`` over an epoch."""

    metric_type = EulerErrorMetric


class MeanStreetMoverDistance(MeanOverEpoch):
    """``StreetMoverDistanceMetric`` over an epoch."""

    metric_type = StreetMoverDistanceMetric


class MeanJunctionF1(MeanOverEpoch):
    """``JunctionF1Metric`` over an epoch."""

    metric_type = JunctionF1Metric
