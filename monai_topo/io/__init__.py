"""Images and transform files, in and out."""

from monai_topo.io.image_writing import write_image
from monai_topo.io.images import read_image

__all__ = ["read_image", "write_image"]
