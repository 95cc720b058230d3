"""Writes docs/api.md from the docstrings: python -m docs.build_api"""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

SUBPACKAGES = ("losses", "metrics", "handlers", "morphology", "networks", "registration", "transforms", "io", "data")
PAGE = Path(__file__).with_name("api.md")


def _signature(function: Any) -> str:
    shown = []
    for parameter in inspect.signature(function).parameters.values():
        default = getattr(parameter.default, "value", parameter.default)
        if inspect.isfunction(default):
            default = ...
        if parameter.name != "self":
            shown.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(shown)).replace("Ellipsis", "...")


def _entry(heading: str, name: str, item: Any) -> str:
    call = _signature(item) if callable(item) else ""
    summary, _, details = inspect.cleandoc(item.__doc__ or "").partition("\n\n")
    text = f"{heading} {name}\n\n`{name}{call}`\n\n{summary}".strip()
    return f"{text}\n\n```text\n{details}\n```" if details else text


def _members(kind: type) -> Iterator[tuple[str, Any]]:
    """Its own documented methods and properties, and those of bases that the reference does not list."""
    names = {name for base in kind.__mro__ if base.__module__.startswith("monai_topo") for name in vars(base)}
    for name in sorted(names):
        item = getattr(kind, name)
        is_own = name in vars(kind) or kind.__name__ in ("C2FViTAffine", "SoftclDiceLoss", "ClDiceMetric")
        if is_own and name[0] != "_" and (inspect.isroutine(item) or isinstance(item, property)) and item.__doc__:
            yield name, item


def reference() -> str:
    parts = [
        "# API reference",
        "Built from the docstrings by `python -m docs.build_api`. Most classes, and `register`, are also in "
        "`monai_topo` itself.\nEach dictionary transform `Xd` is also spelled `XD` and `XDict`.",
    ]
    for subpackage in (*SUBPACKAGES, "geometry"):
        module = import_module(f"monai_topo.{subpackage}")
        parts.append(f"## {module.__name__}")
        for name in module.__all__:
            if (item := getattr(module, name)).__name__ == name:
                parts.append(_entry("###", name, item))
                if inspect.isclass(item):
                    parts += [_entry("####", f"{name}.{member}", value) for member, value in _members(item)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
