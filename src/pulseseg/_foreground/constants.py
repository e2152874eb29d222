"""The searched constants of `foreground` and `objects`. benchmarks/search.py is the search.

A radius is a typical blob's, and a width a typical stroke's. The roughness is the background's
slope. Terms of a wave's quality are weights on logarithms.
"""

from typing import NamedTuple


class Constants(NamedTuple):
    # The stimulus.
    working_radius: float = 5.0  # bins, up to twice this: enough for a shape, few enough for speed
    smoothing: float = 0.09  # radii; more would join neighbours, and less leaves texture
    surround: float = 0.6  # radii, of the unsharp mask that deepens the gaps between objects

    # A wave's quality. It may be chosen if this is above 0.
    bias: float = 0.95  # what a wave with no faults starts from
    volume_bias: float = 0.17  # added in a volume, where many more pixels attest to a wave
    crispness_weight: float = 0.8  # an object's outline is steeper than its inside
    fit_weight: float = 2.1  # most objects fill their ellipse, and two that touch do not
    worst_fit: float = 0.35  # a clump or a leaf is not held to be worse than this
    clear: float = 1.8  # an edge this far above the roughness is surely no noise
    faint_weight: float = 0.68  # on falling short of that, or of the typical object's edge
    size_weight: float = 0.4  # objects are much of a size; spots and clumps are not
    alien_weight: float = 3.0  # far brighter than the rest, and unlike them: a bar or a caption
    cut_weight: float = 0.35  # what leans on a frame or on a neighbour may be only its glow
    size_power: float = 0.8  # worth grows more slowly than size, so good parts beat their union

    # The outline.
    outline_level: float = 0.22  # of the wave's own level plus its mean height

    # Splitting.
    dip: float = 0.055  # of the lower peak of the distance map: a waist that deep parts two objects
    split_gray: float = 0.6  # a dim line dents the distance map, so that it parts objects too
    split_size: float = 0.078  # a small part needs a deeper waist
    split_round: float = 0.62  # and so does a long one, such as half of a rod
    least_part: float = 0.17  # of a typical area; less is a sliver

    # The vote on colour, polarity and scale.
    vote_bias: float = 0.6  # as `bias`
    vote_shape: float = 1.8  # whole, elliptical waves are surer than those that are merely kept
    vote_large: float = 1.6  # a large wave is judged better at the next level
    vote_clarity: float = 1.25  # clear edges outvote texture
    vote_level: float = 1.15  # a large object outvotes the few spots on it
    vote_windows: float = 0.35  # a window that stands for many counts for more, but not in full
    vote_hue: float = 0.7  # a hue votes by its contrast, against that in gray
    vote_second: float = 0.35  # of the winners' votes: smaller objects with so many count too
    vote_strokes: float = 20000.0  # the votes that a unit of evidence for strokes is worth

    # Ink.
    ink_sigma: float = 0.1  # widths, of the smoothing
    ink_paper_reach: float = 3.0  # widths; the opening must remove bold strokes too
    ink_level_sigma: float = 0.45  # widths, over which edges set the threshold
    ink_lift: float = 0.51  # people draw a soft outline this many σ outside its steepest line
    ink_floor: float = 0.17  # of the contrast: the lowest threshold
    ink_footing: float = 0.75  # an opening lies under rough paper, so the floor rises by this much
    ink_black: float = 1.1  # of the boldest ink's depth: so dark a shade would leave no contrast
    ink_edge: float = 0.38  # of the typical edge: a weaker outline is a stain's
    ink_doubt: float = 1.5  # widths; a short outline must be stronger
    ink_clutter: float = 0.36  # on clean paper, a weak mark is gray ink
    ink_spread: float = 0.53  # so it is where the strong ones vary, as handwriting does


TUNED = Constants()
