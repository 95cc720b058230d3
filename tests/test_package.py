import ast
import copy
import inspect
import os
import pickle
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import monai
import pytest
from monai.bundle import ComponentLocator, ConfigParser

import monai_topo

PACKAGE = Path(monai_topo.__file__).parent
LAYERS = [
    {"utils"},
    {"morphology", "geometry"},
    {"io", "data"},
    {"losses", "metrics", "networks"},
    {"registration"},
    {"handlers", "transforms"},
    {"apps"},
    {"cli", "bundles"},
]
SHARED_WITH_MONAI = {"SoftclDiceLoss", "SoftDiceclDiceLoss"}
ARGUMENTS = {"keys": "moving", "moving_key": "moving", "fixed_key": "fixed", "embed_dim": 8, "features": 2}
ARGUMENTS |= {"spatial_dims": 2, "in_channels": 1, "out_channels": 1}
ARGUMENTS |= {"orientation": "RAS", "spacing": 1, "field_of_view": 9}
COMPONENTS = [name for name in monai_topo.__all__ if name[0].isupper() and not name.startswith("Affine")]


def run_python(code, **environment):
    return subprocess.check_output([sys.executable, "-c", code], text=True, env=os.environ | environment).strip()


def test_a_subpackage_imports_only_from_lower_layers():
    rank = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    for path in PACKAGE.glob("*/**/*.py"):
        own = path.relative_to(PACKAGE).parts[0]
        imports = (
            node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Import | ast.ImportFrom)
        )
        used = {name for node in imports for name in re.findall(r"monai_topo(?:\.| import )(\w+)", ast.unparse(node))}
        assert all(rank[name] < rank[own] for name in used - {own}), path


@pytest.mark.parametrize("name", COMPONENTS)
def test_components_build_from_a_config_and_can_be_copied(name):
    component = getattr(monai_topo, name)
    arguments = {key: value for key, value in ARGUMENTS.items() if key in inspect.signature(component).parameters}
    targets = [f"monai_topo.{name}", f"{component.__module__.rpartition('.')[0]}.{name}"]
    for target in targets if name in SHARED_WITH_MONAI else [*targets, name]:
        built = ConfigParser({"it": {"_target_": target, **arguments}}).get_parsed_content("it")
        assert type(built) is type(copy.deepcopy(built)) is type(pickle.loads(pickle.dumps(built))) is component


def test_no_name_changes_what_a_stock_name_resolves_to():
    modules = [import_module(module.name) for module in pkgutil.walk_packages(monai_topo.__path__, "monai_topo.")]
    names = {
        name
        for module in modules
        for name, value in vars(module).items()
        if (inspect.isclass(value) or inspect.isfunction(value)) and value.__module__ == module.__name__
    }
    stock = ComponentLocator(excludes="monai_topo")
    assert {name for name in names if stock.get_component_module_name(name)} == SHARED_WITH_MONAI
    for name in SHARED_WITH_MONAI:
        with pytest.warns(UserWarning, match="more than 1"):
            built = ConfigParser({"it": {"_target_": name}}).get_parsed_content("it")
        assert type(built) is getattr(monai.losses, name)


def test_import_loads_nothing_heavy():
    code = "import monai, sys; before = set(sys.modules); import monai_topo; print(*set(sys.modules) - before)"
    assert not {"numba", "itk", "matplotlib.figure", "torch._inductor"} & set(run_python(code).split())


def test_kernels_run_where_no_cache_can_be_written():
    code = "from monai_topo.morphology import betti_numbers; print(betti_numbers([[1, 0, 1]] * 2))"
    assert run_python(code, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator") == "(2, 0)"
