"""The limits that docs/limits.md states. Each lies well above real use, and input past it is refused at once."""

MOST_VOXELS = 2**31
MOST_CLASSES = 1024
LARGEST_LABEL = 65535
MOST_EROSIONS = 1024
