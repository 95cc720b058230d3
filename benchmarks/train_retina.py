"""Train a MONAI U-Net on CHASE_DB1 with ``SoftDiceclDiceLoss``, and validate it with ``ClDiceMetric``."""

from __future__ import annotations

from pathlib import Path

import torch
from monai import transforms
from monai.data import CacheDataset, DataLoader
from monai.metrics import DiceMetric
from monai.networks.nets import UNet
from monai.utils import set_determinism

from benchmarks.measure import print_header, print_row
from benchmarks.training import train_for, training_parser
from monai_topo import ClDiceMetric, SoftDiceclDiceLoss

KEYS = ("image", "label")


def retinas(data: Path, children: range, *augmentation: transforms.Transform) -> CacheDataset:
    stems = [data / f"chase_db1/Image_{child:02}{eye}" for child in children for eye in "LR"]
    steps = [
        transforms.LoadImaged(KEYS, reader="PILReader", ensure_channel_first=True),
        transforms.NormalizeIntensityd("image", channel_wise=True),
        transforms.AsDiscreted("label", threshold=0.5),
        transforms.DivisiblePadd(KEYS, 8),
    ]
    cases = [{"image": f"{stem}.jpg", "label": f"{stem}_1stHO.png"} for stem in stems]
    return CacheDataset(cases, transforms.Compose([*steps, *augmentation]), progress=False, copy_cache=False)


def main() -> None:
    parser = training_parser(__doc__, minutes=3, checkpoint="retina.pt")
    parser.add_argument("--alpha", type=float, default=0.2, help="the weight of clDice")
    arguments = parser.parse_args()
    set_determinism(0)
    augmentation = transforms.RandSpatialCropSamplesd(KEYS, 128, num_samples=2), transforms.RandAxisFlipd(KEYS, 0.67)
    training = retinas(arguments.data, range(1, 9), *augmentation)
    loader = DataLoader(training, batch_size=4, shuffle=True, num_workers=2, persistent_workers=True)
    network = UNet(2, 3, 1, channels=(16, 32, 64, 128), strides=(2, 2, 2), num_res_units=2, norm="batch")
    loss = SoftDiceclDiceLoss(alpha=arguments.alpha, sigmoid=True)
    steps = train_for(
        arguments.minutes,
        arguments.checkpoint,
        network,
        loader,
        lambda batch: loss(network(batch["image"].as_tensor()), batch["label"]),
        rate=3e-3,
    )
    metrics = DiceMetric(), ClDiceMetric()
    for batch in DataLoader(retinas(arguments.data, range(9, 12))):
        with torch.no_grad():
            prediction = network(batch["image"]) > 0
        for metric in metrics:
            metric(prediction, batch["label"])
    print_header("alpha", "steps", "Dice", "clDice")
    print_row(arguments.alpha, steps, *(f"{metric.aggregate().item():.3f}" for metric in metrics))


if __name__ == "__main__":
    main()
