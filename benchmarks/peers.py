"""elastix, ANTs and greedy behind one interface: load each side's own images, then time the way to a matrix."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nibabel
import numpy as np
import torch
from monai.transforms import LoadImage

from monai_topo import register
from monai_topo.geometry.world import homogeneous

FLIP = np.diag([-1.0, -1, 1, 1])
Run = Callable[[], np.ndarray]


def _ras_matrix(linear: np.ndarray, shift: np.ndarray, center: np.ndarray) -> np.ndarray:
    return FLIP @ nibabel.affines.from_matvec(linear, shift + center - linear @ center) @ FLIP


def ours(moving: Path, fixed: Path, **options: Any) -> Run:
    images = [LoadImage(ensure_channel_first=True)(path) for path in (moving, fixed)]
    return lambda: register(*images, **options).matrix


def elastix(moving: Path, fixed: Path, transform: str = "affine", start: str = "CenterOfGravity") -> Run:
    """The default parameter map, with no result image."""
    import itk

    images = [itk.imread(str(path), itk.F) for path in (fixed, moving)]
    dims, parameters = images[0].GetImageDimension(), itk.ParameterObject.New()
    settings = parameters.GetDefaultParameterMap(transform)
    settings["AutomaticTransformInitialization"] = ["true" if start else "false"]
    settings["AutomaticTransformInitializationMethod"] = [start or "GeometricalCenter"]
    settings["WriteResultImage"] = ["false"]
    parameters.AddParameterMap(settings)

    def run() -> np.ndarray:
        method = itk.ElastixRegistrationMethod.New(*images, parameter_object=parameters, log_to_console=False)
        method.SetNumberOfThreads(torch.get_num_threads())
        method.Update()
        found = method.GetCombinationTransform()
        origin, *ends = (np.array(found.TransformPoint(point.tolist())) for point in np.eye(dims + 1, dims, -1))
        return FLIP @ homogeneous(np.column_stack([*(end - origin for end in ends), origin])) @ FLIP

    return run


def ants(moving: Path, fixed: Path) -> Run:
    """``type_of_transform="Affine"``."""
    import ants

    images = [ants.image_read(str(path)) for path in (fixed, moving)]

    def run() -> np.ndarray:
        with TemporaryDirectory() as folder:
            files = ants.registration(*images, "Affine", outprefix=f"{folder}/", random_seed=1)["fwdtransforms"]
            found = ants.read_transform(files[0])
        return _ras_matrix(found.parameters[:9].reshape(3, 3), found.parameters[9:], found.fixed_parameters)

    return run


def greedy(moving: Path, fixed: Path) -> Run:
    """NCC 2x2x2, 100x50x0 iterations, from the images' centres."""
    import SimpleITK
    from picsl_greedy import Greedy3D

    images = {
        name: SimpleITK.ReadImage(str(path), SimpleITK.sitkFloat32) for name, path in (("f", fixed), ("m", moving))
    }

    def run() -> np.ndarray:
        method = Greedy3D()
        method.execute(
            "-i f m -a -dof 12 -ia-image-centers -n 100x50x0 -m NCC 2x2x2 -V 0 -o found", found=None, **images
        )
        return np.array(method["found"])

    return run


METHODS = {"`register`": ours, "elastix": elastix, "ANTs": ants, "greedy": greedy}
