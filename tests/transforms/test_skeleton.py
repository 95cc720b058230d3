import pytest
import torch
from monai.data import DataLoader, Dataset, MetaTensor

from monai_topo import Skeletonized
from tests.shapes import bar, oblique_affine


def test_touching_classes_are_thinned_apart_and_keep_label_and_affine():
    labels = MetaTensor(torch.ones(1, 6, 3, 20, dtype=torch.uint8), affine=torch.tensor(oblique_affine()))
    labels[:, 3:] = 9
    skeleton = Skeletonized("label")({"label": labels})["label_skeleton"]
    assert skeleton[0, :, 1, 10].tolist() == [0, 1, 0, 0, 9, 0]
    assert skeleton.dtype == torch.uint8
    assert torch.equal(skeleton.affine, labels.affine)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_runs_in_workers_after_the_parent_has_used_it(start):
    cases = Dataset([{"label": bar(5, 5, 30)[0]}] * 2, Skeletonized("label", names="line"))
    assert cases[0]["line"].any()
    (batch,) = DataLoader(cases, batch_size=2, num_workers=1, multiprocessing_context=start)
    assert batch["line"][..., 15].flatten(1).sum(1).tolist() == [1, 1]


def test_probabilities_are_refused():
    with pytest.raises(ValueError, match=r"label has values.*Threshold"):
        Skeletonized("label")({"label": torch.rand(1, 5, 5)})
