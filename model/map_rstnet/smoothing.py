"""The constant-velocity Rauch–Tung–Striebel smoother, which is applied to each segment on its own."""

from functools import cache

import numpy as np

from farlane.storage.boxes import Floats

POSITION_NOISE, VELOCITY_NOISE, MEASUREMENT_NOISE = 1.0, 5.0, 10.0
"""Variances, with a frame as the time step. Only their ratios matter, so they hold at any picture size."""
UNKNOWN_VELOCITY = 1e4


def rts_smooth(points: Floats) -> Floats:
    """(..., T, 2). With fixed noise the smoother is linear, so all segments of one length share one matrix."""
    first = points[..., :1, :]
    return first + _smoother(points.shape[-2]) @ (points - first)


@cache
def _smoother(length: int) -> Floats:
    """(length, length): the forward filter and backward pass, run on a unit impulse at every frame."""
    measured = np.eye(length)
    advance, noise = np.array([[1.0, 1], [0, 1]]), np.diag([POSITION_NOISE, VELOCITY_NOISE])
    states, covariances = [np.stack([measured[0], np.zeros(length)])], [np.diag([MEASUREMENT_NOISE, UNKNOWN_VELOCITY])]
    for position in measured[1:]:
        state, covariance = advance @ states[-1], advance @ covariances[-1] @ advance.T + noise
        gain = covariance[:, :1] / (covariance[0, 0] + MEASUREMENT_NOISE)
        states.append(state + gain * (position - state[0]))
        covariances.append(covariance - gain * covariance[0])
    for t in reversed(range(length - 1)):
        gain = covariances[t] @ advance.T @ np.linalg.inv(advance @ covariances[t] @ advance.T + noise)
        states[t] = states[t] + gain @ (states[t + 1] - advance @ states[t])
    return np.array([state[0] for state in states])
