"""Images and transform files, in and out."""

from monai_topo.io.images import read_image, write_image

__all__ = ["read_image", "write_image"]
