import pytest
import torch
from ignite.engine import Engine
from monai.data import DataLoader
from monai.engines import SupervisedEvaluator
from monai.handlers import MetricsSaver, from_engine

from monai_topo import MeanBettiError, MeanClDice, MeanEulerError, MeanJunctionF1, MeanStreetMoverDistance


def test_runs_in_an_evaluator_with_metrics_saver(tmp_path):
    label = torch.zeros(1, 3, 20)
    label[:, 1] = 1
    cases = [{"image": label * (torch.arange(20) < length), "label": label} for length in (5, 20)]
    saver = MetricsSaver(
        tmp_path, metric_details="*", batch_transform=lambda batch: [{"filename_or_obj": "case"}] * len(batch)
    )
    evaluator = SupervisedEvaluator(
        torch.device("cpu"),
        DataLoader(cases, batch_size=2),
        torch.nn.Identity(),
        key_val_metric={"cldice": MeanClDice(output_transform=from_engine(["pred", "label"]))},
        val_handlers=[saver],
    )
    evaluator.run()
    assert evaluator.state.metrics["cldice"] == pytest.approx(0.7)
    rows = (tmp_path / "cldice_raw.csv").read_text().splitlines()[1:]
    assert [float(row.split(",")[1]) for row in rows] == pytest.approx([0.4, 1])


@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        (MeanBettiError(dimension=0), 1),
        (MeanEulerError(), 1),
        (MeanJunctionF1(), 2 / 3),
        (MeanStreetMoverDistance(points=2), 0),
    ],
)
def test_each_handler_runs_its_own_metric(handler, expected):
    line, engine = torch.ones(1, 1, 1, 42), Engine(lambda _, batch: batch)
    handler.attach(engine, "score")
    assert engine.run([(line.index_fill(3, torch.tensor(20), 0), line)]).metrics["score"] == pytest.approx(expected)
