import numpy as np
import pytest
from scipy import ndimage

from pulseseg.metrics import covering, near_f, object_f1, pixel_f


def test_scores_on_a_worked_example():
    truth = np.array([[1, 1, 1, 1, 0, 0, 2, 2]])
    found = np.array([[5, 5, 5, 0, 0, 0, 0, 7]])
    assert pixel_f(found, truth) == pytest.approx(2 * 4 / (4 + 6))
    assert object_f1(found, truth) == pytest.approx(2 * 1 / (2 + 2))  # an overlap of 0.5 is a miss
    assert covering(found, truth) == pytest.approx((4 * 3 / 4 + 2 * 2 / 4 + 2 * 1 / 2) / 8)


@pytest.mark.parametrize("seed", range(6))
def test_scores_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(seed % 2, 5, (4, 5)).repeat(3, 0).repeat(3, 1) * 10**12
    found = np.where(rng.random(truth.shape) < 0.3, rng.integers(0, 3, truth.shape), truth)
    iou = {
        (a, b): np.sum((found == a) & (truth == b)) / np.sum((found == a) | (truth == b))
        for a in np.unique(found)
        for b in np.unique(truth)
    }
    hits = sum(value > 0.5 for (a, b), value in iou.items() if a and b)
    total = len({*found.flat} - {0}) + len({*truth.flat} - {0})
    assert object_f1(found, truth) == pytest.approx(2 * hits / total)
    best = [max(iou[a, b] for a in np.unique(found)) for b in truth.flat]
    assert covering(found, truth) == pytest.approx(np.mean(best))


@pytest.mark.parametrize("reach", [0, 1, 1.5, 2])
def test_near_f_forgives_a_distance(reach):
    found, truth = np.random.default_rng(0).random((2, 30, 30)) < 0.05
    precision = np.mean(ndimage.distance_transform_edt(~truth)[found] <= reach)
    recall = np.mean(ndimage.distance_transform_edt(~found)[truth] <= reach)
    assert near_f(found, truth, reach) == pytest.approx(2 / (1 / precision + 1 / recall))


@pytest.mark.parametrize("score", [pixel_f, near_f, object_f1, covering])
def test_empty_images_agree_and_other_shapes_are_refused(score):
    assert score(np.zeros((3, 3), int), np.zeros((3, 3), int)) == 1
    with pytest.raises(ValueError, match="shape"):
        score(np.ones((3, 3), int), np.ones(3, int))
