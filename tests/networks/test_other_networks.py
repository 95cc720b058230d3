import pytest
import torch
from monai.networks import convert_to_torchscript

from monai_topo import (
    C2FViTAffine,
    ConvNetAffine,
    ExpectedInput,
    RegistrationLoss,
    TemplateC2FViT,
    VesselFCN,
    VTNAffine,
)
from monai_topo.data import create_head_phantom
from monai_topo.geometry import warp_by_theta
from monai_topo.networks.pretrained import save_pretrained


def shaken(network):
    """With weights far from their start at the identity."""
    for weights in network.parameters():
        weights.data += 0.03 * torch.randn_like(weights)
    return network.eval()


def square(theta):
    return torch.cat([theta, torch.eye(theta.shape[2])[None, -1:]], 1)


@pytest.mark.parametrize("kind", [ConvNetAffine, VTNAffine])
def test_a_baseline_learns_a_known_transform(kind):
    moving, theta = create_head_phantom((48, 48), seed=0)[0][None], torch.tensor([[[1.0, 0.1, 0.06], [-0.1, 1.05, 0]]])
    pair, network = torch.cat([moving, warp_by_theta(moving, theta)], 1), kind(2, 32, 4)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    for _ in range(150):
        optimizer.zero_grad()
        RegistrationLoss(2)(network(pair), pair).backward()
        optimizer.step()
    torch.testing.assert_close(network.predict(*pair.split(1, 1)).theta, theta, atol=0.03, rtol=0)


@pytest.mark.parametrize("kind", [ConvNetAffine, VTNAffine, TemplateC2FViT])
def test_exports(kind, tmp_path):
    network, pair = shaken(kind(3, 16, 4)), torch.rand(2, 2, 13, 21, 18)
    network.expected_input = ExpectedInput("RAS", 1.0, 16.0)
    convert_to_torchscript(network, str(tmp_path / "model.ts"))
    torch.testing.assert_close(torch.jit.load(tmp_path / "model.ts")(pair), network(pair))
    torch.testing.assert_close(torch.export.export(network, (pair,)).module()(pair), network(pair))


def test_exchanging_the_images_inverts_the_template_form():
    network, (first, second) = shaken(TemplateC2FViT(2, 32, 16)), torch.rand(2, 1, 1, 40, 50)
    there, back = (square(network.predict(*pair).theta) for pair in ((first, 0.2 * second), (0.2 * second, first)))
    assert (there - torch.eye(3)).abs().max() > 0.005
    torch.testing.assert_close(there @ back, torch.eye(3)[None])


def test_the_fcn_sees_thirteen_voxels_across():
    image = torch.rand(1, 2, 17, 19, 21, requires_grad=True)
    logits = VesselFCN(3, 2, 4)(image)
    logits[0, :, 8, 9, 10].sum().backward()
    assert logits.shape == (1, 4, 17, 19, 21)
    assert image.grad.abs().sum((0, 1, 3, 4)).nonzero().flatten().tolist() == list(range(2, 15))


def test_a_weights_file_brings_its_network_and_input_and_leaves_the_seed(tmp_path):
    arguments = {"spatial_dims": 2, "img_size": 16, "embed_dim": 8}
    network, pair = shaken(TemplateC2FViT(**arguments)), torch.rand(1, 2, 20, 20)
    network.expected_input = ExpectedInput("LPS", 2.0, 32.0, centered=False)
    save_pretrained(network, arguments, tmp_path / "mine.pt")
    state, loaded = torch.get_rng_state(), C2FViTAffine.from_pretrained(tmp_path / "mine.pt")
    assert torch.equal(state, torch.get_rng_state())
    assert loaded.expected_input == network.expected_input
    torch.testing.assert_close(loaded(pair), network(pair), atol=0.01, rtol=0)


def test_other_names_and_files_are_refused(tmp_path):
    torch.save(VesselFCN(2, 1, 1).state_dict(), tmp_path / "plain.pt")
    for name, message in (("lung", "one of 'brain'"), (tmp_path / "plain.pt", "load_state_dict")):
        with pytest.raises(ValueError, match=message):
            C2FViTAffine.from_pretrained(name)
