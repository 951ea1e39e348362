"""PerspectiveNet: an ensemble of small networks that decide how far to trust each guide, and correct what is left."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from farlane.model.perspective_net.features import KNOT_SHARES, Features

_INPUTS, _GUIDES = 194, 7
_GAIN = 10.0
"""Corrections are about a tenth of the path, and networks learn best from numbers near 1."""


class _Layer(nn.Module):
    """A linear layer for each member, all applied in one product."""

    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-1, 1) * gain / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, values: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, values, self.weight)


class PerspectiveNet(nn.Module):
    calibration: Tensor
    """(K,): the multiple of the predicted spread that held 90% of the true positions in unseen scenes."""

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.members = members
        self.first = _Layer(members, _INPUTS, width)
        self.blocks = nn.ModuleList(_Layer(members, width, width) for _ in range(2))
        self.last = _Layer(members, width, (_GUIDES + 3) * len(KNOT_SHARES) * 2, gain=0)
        self.register_buffer("calibration", torch.ones(len(KNOT_SHARES)))

    def forward(self, features: Features[Tensor]) -> tuple[Tensor, Tensor]:
        """Each member's bottom centre and size (M, N, K, 4), and the spread of its error (M, N, K, 2), in pixels."""
        guides = torch.cat([features.own_guides, features.others_guides, features.map_guides], 2).transpose(1, 2)
        scale = scale_of(features)
        hidden = self.first(_inputs(features, guides, scale).expand(self.members, -1, -1))
        for block in self.blocks:
            hidden = hidden + block(silu(hidden))
        out = self.last(silu(hidden)).float().unflatten(2, (_GUIDES + 3, -1))
        correction, growth, spread = out[:, :, :3].unflatten(3, (-1, 2)).unbind(2)
        trust = out[:, :, 3:].sigmoid() / 3
        guided = (trust * guides.flatten(2)).sum(2).unflatten(2, (-1, 2))
        point = features.fitted[..., :2] + guided + correction * (scale / _GAIN)
        size = features.fitted[..., 2:] + growth * features.origin[:, None, 2:] / 4
        return torch.cat([point, size], -1), spread.clamp(-6, 4).exp() * (scale / _GAIN)

    def mirrored_too(self, features: Features[Tensor]) -> tuple[Tensor, Tensor]:
        """`forward`, averaged with the answer for the picture's mirror image."""
        mirror = features.origin.new_tensor([[-1.0, 0], [0, 1]]).expand(len(features.origin), 2, 2)
        (states, spread), (mirrored, mirrored_spread) = self(features), self(transformed(features, mirror))
        return (states + mirrored * states.new_tensor([-1, 1, 1, 1])) / 2, (spread + mirrored_spread) / 2


def scale_of(features: Features[Tensor]) -> Tensor:
    """(N, 1, 1) pixels: about how far the vehicle has yet to go, so that near and far examples look alike."""
    return (features.fitted[:, -1, :2].norm(dim=-1) + features.origin[:, 2:].abs().mean(-1) + 1)[:, None, None]


def _inputs(features: Features[Tensor], guides: Tensor, scale: Tensor) -> Tensor:
    small = torch.cat([guides.flatten(1, 2), features.own_offsets, features.map_offsets, features.sizes], 1) / scale
    large = torch.stack([features.fitted[:, -1, :2], features.fitted[:, -1, 2:], features.origin[:, 2:]], 1) / scale
    squashed = small.sign() * (_GAIN * small.abs()).log1p()
    numbers = [features.own_numbers, features.others_numbers, features.map_numbers]
    return torch.cat([squashed.flatten(1), 2 * large.flatten(1), *numbers], 1)


def transformed(features: Features[Tensor], matrix: Tensor) -> Features[Tensor]:
    """As if the picture's points had been multiplied by `matrix` (N, 2, 2), which keeps rows level."""
    moved = {
        name: (part.flatten(1, -2) @ matrix).view_as(part)
        for name, part in features.parts().items()
        if name.endswith(("_guides", "_offsets"))
    }
    origin = transformed_states(features.origin[:, None], matrix)[:, 0]
    sizes = features.sizes * _stretch(matrix)
    return replace(features, origin=origin, fitted=transformed_states(features.fitted, matrix), sizes=sizes, **moved)


def transformed_states(states: Tensor, matrix: Tensor) -> Tensor:
    """For (N, K, 4) points and sizes."""
    return torch.cat([states[..., :2] @ matrix, states[..., 2:] * _stretch(matrix)], -1)


def _stretch(matrix: Tensor) -> Tensor:
    return matrix.diagonal(dim1=1, dim2=2).abs()[:, None]
