"""What the waves of fired and of silent pixels measure along the shores where they meet."""

import numpy as np

from pulseseg._core.jit import inline, lean_kernel
from pulseseg._ops.rle import blank_marks, marked

SILENT, FIRED, OUTSIDE = range(3)
# The columns of a wave's sums. Shores are counted in pixel faces.
AREA, SHORE, STRENGTH, STRONG, INSIDE_RIM, FRAME, OFF_PAGE, COLUMNS = range(8)


@inline
def _opposite(a: int, b: int) -> np.uint8:
    return np.uint8(np.uint8(a ^ b) == np.uint8(SILENT ^ FIRED))


@lean_kernel
def _count_faces(states: np.ndarray, corner: tuple, faces: np.ndarray) -> None:
    planes, rows, columns = states.shape
    left, width = corner[2], faces.shape[2]
    for core_z in range(faces.shape[0]):
        for core_y in range(faces.shape[1]):
            z, y, out = core_z + corner[0], core_y + corner[1], faces[core_z, core_y]
            row = states[z, y, left:]
            up, down = states[z, max(y - 1, 0), left:], states[z, min(y + 1, rows - 1), left:]
            front, back = states[max(z - 1, 0), y, left:], states[min(z + 1, planes - 1), y, left:]
            for x in range(width):
                own = row[x]
                out[x] = _opposite(own, up[x]) + _opposite(own, down[x])
                out[x] += _opposite(own, front[x]) + _opposite(own, back[x])
            for x in range(min(width, columns - left - 1)):
                out[x] += _opposite(row[x], row[x + 1])
            for x in range(width - 1):
                out[x + 1] += _opposite(row[x], row[x + 1])
            out[0] += _opposite(row[0], states[z, y, max(left - 1, 0)])


@lean_kernel
def _walk(
    shore: np.ndarray,
    faces: np.ndarray,
    pieces: np.ndarray,
    geometry: tuple,
    cells: tuple,
    sums: np.ndarray,
    last_met: np.ndarray,
    touching: np.ndarray,
) -> int:
    (planes, rows, columns), corner, shifts = geometry
    strengths, strong, inside_rims = cells
    strides = (rows * columns, columns, 1)
    count = next_pixel = 0
    for z in range(planes):
        for y in range(rows):
            start = (z * rows + y) * columns
            cell_z, cell_y = (z + corner[0]) >> shifts[0], (y + corner[1]) >> shifts[1]
            row_strengths = strengths[cell_z, cell_y]
            while next_pixel < shore.size and shore[next_pixel] < start + columns:
                at = np.uint64(shore[next_pixel])
                x = shore[next_pixel] - start
                next_pixel += 1
                cell_x = np.uint64((x + corner[2]) >> shifts[2])
                piece, length = np.uint32(pieces[at]), np.float64(faces[at])
                strength = row_strengths[cell_x]
                sums[piece, SHORE] += length
                sums[piece, STRENGTH] += length * strength
                if strength > strong:
                    sums[piece, STRONG] += length
                    continue
                if inside_rims.size and inside_rims[cell_z, cell_y, cell_x]:
                    sums[piece, INSIDE_RIM] += length
                for axis in range(3):
                    other = pieces[np.int64(at) - strides[axis] * ((z, y, x)[axis] > 0)]
                    if (
                        other != piece
                        and last_met[piece] != other + 1
                        and last_met[other] != piece + 1
                    ):
                        last_met[max(piece, other)] = min(piece, other) + 1
                        touching[count, 0], touching[count, 1] = piece, other
                        count += 1
    return count


def measure_shores(
    states: np.ndarray,
    pieces: np.ndarray,
    corner: tuple[int, ...],
    cell: tuple[int, ...],
    cells: tuple[np.ndarray, np.float32, np.ndarray],
    sums: np.ndarray,
) -> np.ndarray:
    """Add each piece's shore to its row of `sums`; return the pairs that touch where it is weak.

    `pieces` labels the part of `states` that begins at `corner`. `cells` holds the strengths, the
    strength that counts as strong, and which cells lie just inside a rim (empty if none does).
    """
    faces = blank_marks(pieces.size)
    _count_faces(states, corner, faces[: pieces.size].reshape(pieces.shape))
    shore = marked(faces)
    touching = np.empty((3 * shore.size, 2), np.int32)
    geometry = pieces.shape, corner, tuple(side.bit_length() - 1 for side in cell)
    last_met = np.zeros(len(sums), np.int32)
    count = _walk(shore, faces, pieces.ravel(), geometry, cells, sums, last_met, touching)
    return touching[:count].copy()
