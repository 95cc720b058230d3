import pytest
import torch
from monai.losses.cldice import soft_skel

from monai_topo.morphology import soft_cpu, soft_skeleton, soft_torch
from tests.shapes import bar

SHAPES = [
    (2, 2, 9, 7, 11),
    (1, 1, 30, 5, 6),
    (2, 1, 17, 23),
    (1, 1, 40, 200),
    (1, 2, 1, 5),
    (1, 1, 4, 3, 1),
    (1, 1, 1, 1),
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("iterations", [0, 2, 7])
def test_value_and_gradient_equal_monai_without_ties(shape, iterations):
    x, upstream = torch.rand(shape, dtype=torch.float64, requires_grad=True), torch.randn(shape, dtype=torch.float64)
    ours, theirs = soft_skeleton(x, iterations), soft_skel(x, iterations)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours, x, upstream), torch.autograd.grad(theirs, x, upstream))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("core_level", [-1, 4])
def test_kernels_equal_the_torch_definition_with_ties_and_mixed_depths(shape, core_level):
    x, upstream = (torch.rand(shape, dtype=torch.float64) ** 0.3 * 3).round() / 3, torch.randn(shape).double()
    depths = 4 - torch.arange(shape[0] * shape[1]).view(shape[:2])
    skeleton, rest = soft_torch.skeleton_forward(x, depths, core_level)
    torch.testing.assert_close(soft_cpu.skeleton_forward(x, depths, core_level), (skeleton, rest))
    torch.testing.assert_close(
        soft_cpu.skeleton_backward(upstream, x, rest, depths, core_level),
        soft_torch.skeleton_backward(upstream, x, rest, depths, core_level),
    )


@pytest.mark.parametrize("sides", [(9, 12, 20), (7, 300)])
def test_planes_that_erode_away_are_skipped_without_effect(sides):
    x = bar(*sides, margin=4) * (0.5 + torch.rand(1, 1, *[side + 8 for side in sides]) / 2)
    torch.testing.assert_close(soft_skeleton(x, 8), soft_skel(x, 8))


@pytest.mark.parametrize("back_end", [soft_cpu, soft_torch])
@pytest.mark.parametrize(("sides", "erosions"), [((1, 9), 0), ((7, 300), 3), ((11, 12, 20), 5), ((50, 50), 17)])
def test_a_bar_survives_as_many_erosions_as_its_radius(back_end, sides, erosions):
    assert back_end.erosions_survived(bar(*sides), 17).tolist() == [[erosions]]


@pytest.mark.parametrize("shape", [(1, 2, 6, 7), (1, 1, 4, 5, 6)])
def test_gradcheck(shape):
    assert torch.autograd.gradcheck(soft_skeleton, (torch.rand(shape, dtype=torch.float64, requires_grad=True), 3))


def test_gradient_is_exact_beside_a_nearly_certain_voxel():
    x = (bar(1, 9) * (1 - 2e-6) + 1e-6 * torch.rand(1, 1, 5, 13)).requires_grad_()
    exact = x.detach().double().requires_grad_()
    soft_skeleton(x, 3).sum().backward()
    soft_skel(exact, 3).sum().backward()
    torch.testing.assert_close(x.grad, exact.grad.float(), atol=1e-5, rtol=0)


@pytest.mark.parametrize("shape", [(1, 1, 90, 100, 120), (1, 1, 1400, 800)])
def test_any_number_of_threads_gives_the_same_bits(shape):
    x, results = torch.rand(shape, requires_grad=True), []
    for threads in (1, 2, 7):
        torch.set_num_threads(threads)
        skeleton = soft_skeleton(x, 5)
        results.append(torch.cat([skeleton, *torch.autograd.grad(skeleton, x, x.detach())]))
    assert all(torch.equal(result, results[0]) for result in results)


@pytest.mark.parametrize(("given", "returned"), [(torch.bool, torch.float32), (torch.bfloat16, torch.bfloat16)])
def test_dtype(given, returned):
    skeleton = soft_skeleton(bar(3, 9).to(given), 3)
    assert skeleton.dtype == returned
    assert skeleton.sum() == 7


def test_operator_registration_is_sound():
    arguments = (torch.rand(2, 1, 6, 7, requires_grad=True), torch.tensor([[2], [3]]), 3)
    assert set(torch.library.opcheck(torch.ops.monai_topo.soft_skeleton, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize(
    ("x", "iterations", "message"),
    [(255 * bar(3, 3), 3, r"\[0, 255\]"), (torch.rand(5, 5), 3, "batch and channel"), (bar(3, 3), -1, "at least 0")],
)
def test_bad_input(x, iterations, message):
    with pytest.raises(ValueError, match=message):
        soft_skeleton(x, iterations)
