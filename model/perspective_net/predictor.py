"""PerspectiveNet's one best path for each vehicle, and the region around it."""

import numpy as np
import torch

from farlane.model.perspective_net.examples import tensors
from farlane.model.perspective_net.features import describe, knot_times
from farlane.model.perspective_net.guides import Neighbours
from farlane.model.perspective_net.network import PerspectiveNet
from farlane.model.prediction import Prediction, between_knots
from farlane.model.traffic import Ints, Traffic, in_batches
from farlane.storage.boxes import boxes_around
from farlane.storage.settings import MODEL_FPS


@torch.inference_mode()
def predict(network: PerspectiveNet, distant_frames: int, traffic: Traffic, index: Ints) -> Prediction:
    knots_s, neighbours = knot_times(distant_frames), Neighbours(traffic)
    ltwh, radius_px = [], []
    for batch in in_batches(index):
        features = describe(traffic, neighbours, batch, [traffic.tracks[i].observed for i in batch], knots_s)
        states, spread = (each.mean(0).double().numpy() for each in network.mirrored_too(tensors(features)))
        ltwh.append(boxes_around(states[..., :2] + features.origin[:, None, :2], states[..., 2:]))
        radius_px.append(spread * network.calibration.numpy()[:, None])
    joining = between_knots(knots_s * MODEL_FPS, distant_frames)
    return Prediction(joining @ np.concatenate(ltwh), joining @ np.concatenate(radius_px))
