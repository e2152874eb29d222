"""The tuned constants of `ridges`. `benchmarks/quality_ridges.py --vary` scores each one moved.

Lengths are in shortest pixel sides of the image, or of the shrunk image where that is looked at.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Params:
    blur: float = 0.5  # takes out pixel noise, and leaves a line one pixel wide
    along: float = 2.2  # the deviation of the mean along a ridge; more would lose tight bends
    widest: float = 1.5  # the longest segment's weight: wide ridges answer to it alone
    roundness: float = 0.3  # a grain stands out in every direction, a ridge in one
    slope: float = 0.3  # a ridge is level along its length, and the rim of a blob is not
    flank: float = 0.22  # a pixel far below the crest beside it is only blur
    clutter: float = 0.7  # the quantile of the heights nearby that stands for the ground
    ground: float = 0.2  # even in a dense mesh, the pixels below this quantile are ground
    ground_clutter: float = 0.9  # and the clutter is at most this many times their spread
    neighbourhood: float = 48.0  # the deviation of "nearby"
    capture: float = 1.55  # the height, in units of the clutter, that a wave can spread over
    fire: float = 2.3  # and the height at which one starts
    length: float = 24.0  # a wave that spans less is a speck or a blob
    weight: float = 40.0  # if no wave's sum of log(height / capture) is more, all are chance grain
    # Shading looks like a wide ridge, so those must be plainer, and longer for their width.
    wide_height: float = 2.5
    wide_length: float = 2.0


PARAMS = Params()
