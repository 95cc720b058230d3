import pytest
import torch

from monai_topo.geometry import warp_by_theta
from monai_topo.geometry.center import normalized_center_of_mass
from monai_topo.geometry.cube import fit_to_cube, theta_from_cube


@pytest.mark.parametrize("shape", [(60, 45), (131, 200), (41, 70, 52)])
def test_warping_and_fitting_commute(shape):
    dims = len(shape)
    blob = torch.exp(
        -sum(
            (axis - 0.55 * size) ** 2
            for axis, size in zip(torch.meshgrid(*map(torch.arange, shape), indexing="ij"), shape, strict=True)
        )
        / (max(shape) / 14) ** 2
    )[None, None]
    theta = torch.eye(dims, dims + 1)[None] + 0.05 * torch.randn(1, dims, dims + 1)
    first = warp_by_theta(fit_to_cube(blob, 32), theta)
    second = fit_to_cube(warp_by_theta(blob, theta_from_cube(theta, list(shape), 32)), 32)
    torch.testing.assert_close(normalized_center_of_mass(first), normalized_center_of_mass(second), atol=1e-3, rtol=0)


def test_a_half_turn_of_the_cube_allows_for_uneven_padding():
    # Seven rows in a cube of eight lie half a voxel before its middle: row r goes to row 7 - r.
    theta = theta_from_cube(-torch.eye(2, 3)[None], [7, 8], 8)
    rows = torch.arange(7.0).view(1, 1, 7, 1).expand(1, 1, 7, 8)
    torch.testing.assert_close(warp_by_theta(rows, theta)[0, 0, 1:, 3], torch.arange(6.0, 0, -1))
