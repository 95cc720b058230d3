"""Registration of files and folders."""

from monai_topo.apps.registration.applying import apply_transform_file
from monai_topo.apps.registration.folder import register_files

__all__ = ["apply_transform_file", "register_files"]
