import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageSequence
from scenes import paper_scene

from pulseseg import models, viz

IMAGE, LABELS = paper_scene("noise 25.5", side=48)
STRIPES = np.tile(np.uint8([250, 0, 120, 200]).repeat(64), (8, 1))


@pytest.fixture
def ax():
    return Figure().subplots()


def lit_pixels(path):
    """For each frame, where it is yellow."""
    with Image.open(path) as gif:
        frames = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    return [frame[..., 0] == 255 for frame in frames]


def test_an_overlay_shows_the_chosen_plane(ax):
    volume, labels = np.stack([IMAGE.T, IMAGE.T, IMAGE]), np.stack([LABELS * 0] * 2 + [LABELS])
    assert viz.overlay(volume[None], labels, channel_axis=0, plane=2, ax=ax) is ax
    assert np.array_equal(ax.images[0].get_array(), viz.overlay_rgb(IMAGE, LABELS))
    with pytest.raises(ValueError, match="plane must be from 0 to 2"):
        viz.overlay(volume, labels, plane=3, ax=ax)


def test_in_a_first_fire_map_only_never_is_black(ax):
    pulses = models.pcnn(STRIPES, beta=0)
    drawn = viz.first_fire(pulses, ax=ax).images[0]
    colours = drawn.to_rgba(drawn.get_array(), bytes=True)[..., :3]
    assert np.array_equal(colours.any(axis=-1), pulses.first_fire > 0)
    assert len(np.unique(colours[0], axis=0)) == 4


def test_a_signature_counts_steps_from_one(ax):
    pulses = models.spcnn(IMAGE, steps=9)
    steps, counts = viz.signature(pulses, ax=ax).lines[0].get_data()
    assert list(steps) == list(range(1, 10)) and np.array_equal(counts, pulses.signature)


def test_traces_have_a_named_lane_each(ax):
    viz.traces(models.oscillate(STRIPES).traces([4, 1]), ax=ax)
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == ["region 4", "region 1", "inhibitor"]


def test_convergence_is_in_gray_units(ax):
    found = models.multiscale(np.int16([[-1000, 0, 50, 1550]]), in_range=(-1000, 1550))
    lines = viz.convergence(found, ax=ax).collections[0].get_segments()
    assert [line[0, 1] for line in lines] == pytest.approx([-1000, 0, 50, 1550])
    assert [line[-1, 1] for line in lines] == pytest.approx([-1000, 25, 25, 1550], abs=13)


def test_results_in_which_nothing_fired_are_drawn(ax, tmp_path):
    nowhere = np.zeros(STRIPES.shape, bool)
    silent = models.oscillate(STRIPES, mask=nowhere)
    viz.traces(silent.traces(), ax=ax)
    viz.convergence(models.multiscale(STRIPES, mask=nowhere), ax=ax)
    for result in (silent, models.pcnn(STRIPES, mask=nowhere)):
        viz.first_fire(result, ax=ax).figure.savefig(tmp_path / "plot.png")
        viz.save_gif(result, tmp_path / "a.gif")
        assert not np.any(lit_pixels(tmp_path / "a.gif"))


def test_a_gif_lights_each_region_in_its_turn(tmp_path):
    found = models.oscillate(STRIPES)
    viz.save_gif(found, tmp_path / "a.gif")
    assert np.array_equal(lit_pixels(tmp_path / "a.gif"), list(found.frames()))


def test_a_gif_of_a_volume_shows_the_pulses_of_one_plane(tmp_path):
    pulses = models.icm(np.random.default_rng(0).random((3, 16, 256)), steps=4)
    viz.save_gif(pulses, tmp_path / "a.gif", plane=0)
    assert np.array_equal(lit_pixels(tmp_path / "a.gif")[1], pulses.frame(2)[0])


def test_a_gif_of_many_regions_keeps_the_largest(tmp_path):
    image = np.uint8([0, 255] * 150).repeat([1] * 100 + [2] * 200)[None]
    viz.save_gif(models.oscillate(image), tmp_path / "a.gif")
    assert [frame.sum() for frame in lit_pixels(tmp_path / "a.gif")] == [2] * 200


@pytest.mark.parametrize("record_at", [None, [(0, 2), (0, 0)]])
def test_states_are_drawn_with_the_pulses(record_at):
    pulses = models.pcnn([[1.0, 0.5, 0.2]], record=("U", "theta"), record_at=record_at)
    whole = models.pcnn([[1.0, 0.5, 0.2]], record=("U", "theta"))
    ax = viz.states(pulses, (0, 0), ax=Figure().subplots())
    drawn = {line.get_label(): line.get_ydata().tolist() for line in ax.lines}
    assert drawn == {name: values[:, 0, 0].tolist() for name, values in whole.states.items()}
    assert len(ax.patches) == pulses.counts[0, 0] > 0
    with pytest.raises(ValueError, match="pixel"):
        viz.states(pulses, (0, 1 if record_at else 3))
