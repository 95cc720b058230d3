"""numba kernel that finds, for each rotation, the best of all translations on a coarse grid."""

from __future__ import annotations

import numpy as np

from monai_topo.utils.jit import kernel

Array = np.ndarray
# Normals are small whole numbers, so that 32 translations fit in a vector and the field in the L1 cache.
FIELD_UNIT, _TEMPLATE_UNIT = 15, 12
# Lifts every term above 0 for an unsigned shift, the only one that stays in 16 bits.
_LIFT = 80


@kernel
def _times(matrix: Array, vector: Array) -> tuple[float, float, float]:
    x, y, z = vector[0], vector[1], vector[2]
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z,
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z,
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z,
    )


@kernel
def best_translations(
    field: Array,
    strides: Array,
    points: Array,
    normals: Array,
    to_voxels: Array,
    rotations: Array,
    scores: Array,
    places: Array,
) -> None:
    """Sum the squared cosines, less their value by chance, between the template's edges and the other image's.

    ``field`` (4, V) holds the other image's edge normals and that value, flat, with a margin of zeros after each row
    and plane. A point meets consecutive entries under consecutive translations, so one loop scores them all.
    For each pose, ``to_voxels`` takes the ``points`` to offsets in the field and ``rotations`` turns their ``normals``.
    """
    size = field.shape[1]
    totals, turned = np.empty(size, np.int16), np.empty((len(points), 4), np.int16)
    for pose in range(len(rotations)):
        totals[:] = 0
        for n in range(len(points)):
            for axis, value in enumerate(_times(rotations[pose], normals[n])):
                turned[n, axis] = round(_TEMPLATE_UNIT * value)
            turned[n, 3] = turned[n, 0] ** 2 + turned[n, 1] ** 2 + turned[n, 2] ** 2
        for n in range(len(points)):
            z, y, x = _times(to_voxels[pose], points[n])
            offset = strides[0] * round(z) + strides[1] * round(y) + round(x)
            u, v, w, length, start = turned[n, 0], turned[n, 1], turned[n, 2], turned[n, 3], max(0, offset)
            total = totals[start - offset : max(0, size - offset)]
            first, second, third, chance = field[0, start:], field[1, start:], field[2, start:], field[3, start:]
            for i in range(len(total)):
                cosine = np.int16(u * first[i] + v * second[i] + w * third[i])
                lifted = np.uint16(cosine * cosine - length * chance[i] + 256 * _LIFT + 128)
                total[i] += np.uint16(lifted >> np.uint16(8)) - np.int16(_LIFT)
        best = totals[0]
        for i in range(size):
            best = max(best, totals[i])
        place = 0
        while totals[place] != best:
            place += 1
        places[pose], scores[pose] = place, best
