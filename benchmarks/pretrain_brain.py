"""Train the network that ``C2FViTAffine.from_pretrained("brain")`` loads, on synthetic heads. A rerun resumes."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from benchmarks.head_synthesis import draw_scan, load_subjects
from benchmarks.training import train, training_parser
from monai_topo.data import random_thetas
from monai_topo.geometry.matrices import compose_thetas, fit_thetas, move_points
from monai_topo.geometry.pyramid import build_pyramid
from monai_topo.networks import ExpectedInput, TemplateC2FViT
from monai_topo.networks.pretrained import save_pretrained

ARGUMENTS = {"spatial_dims": 3, "img_size": 64, "embed_dim": 96, "depth": 2, "num_heads": 2}
EXPECTED = ExpectedInput("RAS", spacing=3.75, field_of_view=240.0)
BATCH, RATE, LARGEST_TURN = 8, 4e-3, 60
# Drawing a scan costs as much as learning from it, so a step draws few and reuses recent ones.
NEW_SCANS, RECENT_SCANS = 2, 256
# Before each stage the pose is disturbed by up to this many times 6°, 6% in size and 5 mm, as real scans are harder.
DISTURBANCES = (1.5, 1.0, 0.6)
MIRROR = torch.tensor([[1.0], [1], [-1]])


class ConvolutionMuon(torch.optim.Muon):
    """torch's Muon takes matrices only, so it is given each kernel as a view with one row an output channel."""

    def __init__(self, weights: list[torch.nn.Parameter]) -> None:
        self.weights = weights
        rows = [weight.detach().view(len(weight), -1) for weight in weights]
        super().__init__(rows, RATE, weight_decay=0.1, momentum=0.9, adjust_lr_fn="match_rms_adamw")

    def step(self) -> None:
        for rows, weight in zip(self.param_groups[0]["params"], self.weights, strict=True):
            rows.grad = weight.grad.flatten(1)
        super().step()


class Objective:
    """The mean distance, at every stage, of each vote from its true place and of the fitted pose from the true one."""

    def __init__(self, network: TemplateC2FViT, data: Path, device: torch.device) -> None:
        self.network, self.device = network, device
        anchors = network.stages[0].anchors(MIRROR)
        self.subjects, points = load_subjects(data, anchors.T.numpy())
        self.points = torch.tensor(points.T.copy(), dtype=torch.float32)
        self.mirrored = torch.cdist((MIRROR * self.points).T, self.points.T).argmin(1)
        in_brain = (anchors / torch.tensor([[0.85], [1.05], [0.85]])).norm(dim=0) < 1
        landmarks = len(points) - len(in_brain)
        # Mostly the deep structures decide the pose, as they decide the overlap of labels.
        self.pose_weights = torch.cat([0.3 * in_brain / in_brain.sum(), torch.full((landmarks,), 0.7 / landmarks)])
        self.vote_weights = (in_brain + 0.1) / (in_brain + 0.1).sum()
        self.scan = lru_cache(RECENT_SCANS + 32)(self._draw)

    def _draw(self, number: int) -> tuple[list[torch.Tensor], torch.Tensor]:
        random = np.random.default_rng(number)
        # The template is the one real image, and is drawn twice as often.
        subject = self.subjects[max(random.integers(-1, len(self.subjects)), 0)]
        view, places = draw_scan(subject, random, self.network.img_size, EXPECTED.spacing, LARGEST_TURN)
        return build_pyramid(view[None], self.network.levels), places[None]

    def _batch(self, step: int) -> list[torch.Tensor]:
        """The levels from coarse to fine, then the places."""
        newest, samples = 2 * BATCH + step * NEW_SCANS, []
        ages, flips = torch.randint(min(RECENT_SCANS, newest), (BATCH,)), torch.rand(BATCH) < 0.5
        for age, flip in zip(ages.tolist(), flips, strict=True):
            levels, places = self.scan(newest - age)
            if flip:
                levels, places = [level.flip(2) for level in levels], (MIRROR * places)[:, :, self.mirrored]
            samples.append([*levels[::-1], places])
        return [torch.cat(each).to(self.device) for each in zip(*samples, strict=True)]

    def __call__(self, step: int) -> torch.Tensor:
        *levels, places = self._batch(step)
        points, pose_weights, vote_weights = (
            each.to(self.device) for each in (self.points, self.pose_weights, self.vote_weights)
        )
        true = move_points(fit_thetas(points, places, pose_weights.expand(BATCH, 1, -1)), points)
        pose, distances = self.network.first_pose(places), []
        for stage, level, disturbance in zip(self.network.stages, levels, DISTURBANCES, strict=True):
            shaken = torch.eye(3, 4).lerp(random_thetas(BATCH, 3, 6, 0.06, 0.06), disturbance * torch.rand(BATCH, 1, 1))
            pose, votes = stage(level, compose_thetas(pose.detach(), shaken.to(self.device)))
            distances.append((move_points(pose, points) - true).norm(dim=1) @ pose_weights)
            distances.append((votes - places[:, :, : len(vote_weights)]).norm(dim=1) @ vote_weights)
        return torch.stack(distances).mean() * EXPECTED.field_of_view / 2


def main() -> None:
    parser = training_parser(__doc__, "pretraining")
    parser.add_argument("--steps", type=int, default=12_000)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    network = TemplateC2FViT(**ARGUMENTS).to(arguments.device)
    network.expected_input = EXPECTED
    for stage in network.stages:  # The widest convolution alone gains from bfloat16 on a CPU.
        stage.merge.forward = torch.autocast(arguments.device.type, torch.bfloat16)(stage.merge.forward)
    matrices, others = [], []
    for name, weight in network.named_parameters():
        is_matrix = weight.ndim > 1 and not any(part in name for part in ("position", "head", "dwconv"))
        (matrices if is_matrix else others).append(weight)
    optimizers = [ConvolutionMuon(matrices), torch.optim.Adam(others, RATE, (0.9, 0.98), fused=True)]
    objective = Objective(network, arguments.data, arguments.device)
    train(network, optimizers, objective, arguments.steps, arguments.out / "checkpoint.pt")
    save_pretrained(network, ARGUMENTS, arguments.out / "brain.pt")
    print(f"Saved {arguments.out / 'brain.pt'}. from_pretrained takes its path.")


if __name__ == "__main__":
    main()
