"""Self-contained HTML pages."""

from __future__ import annotations

from base64 import b64encode
from functools import cache
from io import BytesIO
from typing import Any

import PIL.Image
from jinja2 import Environment, PackageLoader, StrictUndefined


@cache
def _templates() -> Environment:
    return Environment(loader=PackageLoader("monai_topo.apps"), autoescape=True, undefined=StrictUndefined)


def render_page(template: str, **values: Any) -> bytes:
    """Fill a template. Every value stays text."""
    return _templates().get_template(template).render(values).encode(errors="replace")


def picture_address(picture: PIL.Image.Image, format: str) -> str:
    """The picture as a ``data:`` address."""
    stream = BytesIO()
    picture.save(stream, format, quality=90)
    return f"data:image/{format};base64,{b64encode(stream.getvalue()).decode()}"
