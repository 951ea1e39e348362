import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from farlane.model.perspective import fit_perspective, interpolate_boxes


def steady(t, rate):
    return np.array([170, 80, 6, 5]) + np.array([3, -9, -1.2, -1]) * (t / (1 + rate * t))[:, None]


@given(st.floats(0, 0.35), st.integers(0, 30))
def test_steady_motion_is_continued_whatever_is_left_out(rate, ignored):
    past, future = np.arange(-59, 1) / 25, np.arange(1, 126) / 25
    values, weights = steady(past, rate), 1.0 * (np.arange(60) >= ignored)
    values[:ignored] = 1000
    fit = fit_perspective(past, np.stack([values, values + 1]), weights)
    assert np.abs(fit.at(future) - [steady(future, rate), steady(future, rate) + 1]).max() < 0.3


def test_halfway_from_40_px_to_5_px_is_8_9():
    (box,) = interpolate_boxes(np.array([0.0, 2]), np.array([[0.0, 0, 40, 40], [0, 0, 5, 5]]), np.array([1.0]))
    assert box[2].round(1) == 8.9
