"""Paints all that stands still: sky, hills, fields, the road and its furniture, trees."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from farlane.demo.simulator.painting import FRACTION_BITS, HAZE_BGR, fixed_point, hazed
from farlane.demo.simulator.scenario import HEIGHT_PX, WIDTH_PX
from farlane.demo.simulator.site import HALF_MEDIAN_M, Lane, Site
from farlane.pipeline.video import Picture
from farlane.storage.boxes import Floats

_ZOOM = 3
_AHEAD_M = np.geomspace(5, 900, 120)
_GRASS, _ASPHALT, _SHOULDER, _MARKING = (74, 122, 102), (116, 113, 112), (128, 127, 127), (226, 228, 228)
_STEEL, _ZENITH, _LEAVES = (176, 174, 170), np.array([226.0, 190, 156]), np.array([48.0, 88, 62])
_FOREST = np.array([78.0, 88, 62])
_DASH_M, _DASH_PERIOD_M = 4.0, 12.0


class Landscape:
    """`margin_px` more is painted on every side, for a camera that shakes or moves."""

    def __init__(self, site: Site, view: int, margin_px: int) -> None:
        self._site, self._margin_px, self._rng = site, margin_px, np.random.default_rng(view)
        self._x_px = (np.arange((WIDTH_PX + 2 * margin_px) * _ZOOM) + 0.5) / _ZOOM - margin_px
        self._y_px = (np.arange((HEIGHT_PX + 2 * margin_px) * _ZOOM) + 0.5) / _ZOOM - margin_px
        self._horizon_px = site.project(np.array([0, 0, 1e6]))[1]
        self._canvas = np.full((len(self._y_px), len(self._x_px), 3), _GRASS, np.uint8)

    def paint(self) -> Picture:
        self._road()
        self._texture_and_sky()
        self._hills()
        self._trees()
        self._furniture()
        return np.asarray(cv2.resize(self._canvas, None, fx=1 / _ZOOM, fy=1 / _ZOOM, interpolation=cv2.INTER_AREA))

    def _on_canvas(self, pixels: Floats) -> np.ndarray:
        return fixed_point((pixels + self._margin_px) * _ZOOM)

    def _fill(self, pixels: Floats, colour: ArrayLike) -> None:
        colour_bgr = np.asarray(colour, float).tolist()
        cv2.fillPoly(self._canvas, [self._on_canvas(pixels)], colour_bgr, cv2.LINE_AA, FRACTION_BITS)

    def _ribbon(self, one_side: Floats, other_side: Floats, colour: ArrayLike) -> None:
        self._fill(self._site.project(np.concatenate([one_side, other_side[::-1]])), colour)

    def _stripe(self, lane: Lane, inner: float, outer: float, colour: ArrayLike, ahead_m: Floats = _AHEAD_M) -> None:
        """Along a lane, between two offsets from its middle in lane widths."""
        site = self._site
        one_side, other_side = (site.world(site.across_m(lane, ahead_m, edge), ahead_m) for edge in (inner, outer))
        self._ribbon(one_side, other_side, colour)

    def _road(self) -> None:
        for lane in self._site.lanes:
            self._stripe(lane, -0.72, 0.95, _SHOULDER)
        for lane in self._site.lanes:
            self._stripe(lane, -0.5, 0.5, np.add(_ASPHALT, self._rng.uniform(-3, 3)))
            for wheel in (-0.22, 0.22):
                self._stripe(lane, wheel - 0.07, wheel + 0.07, np.add(_ASPHALT, -5))
        for lanes in self._site.carriageways().values():
            self._stripe(lanes[0], -0.52, -0.485, _MARKING)
            self._stripe(lanes[-1], 0.485, 0.52, _MARKING)
            for lane in lanes[1:]:
                for start_m in np.arange(6, 200, _DASH_PERIOD_M):
                    colour = np.add(_ASPHALT, np.subtract(_MARKING, _ASPHALT) * min(1, 60 / start_m))
                    self._stripe(lane, -0.515, -0.485, colour, np.array([start_m, start_m + _DASH_M]))

    def _texture_and_sky(self) -> None:
        """Mottles the ground in perspective, more on grass than on asphalt, and lays haze and sky over it."""
        site, below_px = self._site, (self._y_px - self._horizon_px)[:, None]
        ahead_m = (site.focal_px * site.camera_height_m / below_px.clip(0.5)).astype(np.float32)
        right_m = (ahead_m * (self._x_px - WIDTH_PX / 2) / site.focal_px).astype(np.float32)
        noise = self._rng.standard_normal((128, 128), np.float32)
        aheads_m, mottle = np.broadcast_to(ahead_m, right_m.shape), np.zeros_like(right_m)
        for grain_m in (0.25, 1.2, 9.0):
            where = right_m / grain_m, aheads_m / (2 * grain_m)
            mottle += cv2.remap(noise, *where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        grass = self._canvas[..., 1] > self._canvas[..., 0] + 20
        brightness = 1 + mottle * np.where(grass, np.float32(0.06), np.float32(0.012))
        clear = np.exp(-ahead_m / 1100) * (below_px > 0)
        sky = HAZE_BGR + 18 + (_ZENITH - HAZE_BGR) * (-below_px / 80).clip(0, 1)
        veil = (np.where(below_px > 0, HAZE_BGR, sky) * (1 - clear)).astype(np.float32)
        self._canvas = cv2.convertScaleAbs(self._canvas * (brightness * clear)[..., None] + veil[:, None])

    def _hills(self) -> None:
        x_px = self._x_px[:: 2 * _ZOOM]
        for ahead_m, height_px in ((2200, 20), (1200, 9)):
            waves = np.sin(x_px[:, None] / (71, 33, 13) + self._rng.uniform(0, 7, 3)) @ (0.5, 0.22, 0.06)
            ridge = np.column_stack([x_px, self._horizon_px - height_px * (0.8 + waves)])
            foot = [(x_px[-1] + 2, self._horizon_px + 4.5), (x_px[0] - 2, self._horizon_px + 4.5)]
            self._fill(np.concatenate([ridge, foot]), hazed(_FOREST, ahead_m))

    def _trees(self) -> None:
        site, rng = self._site, self._rng
        outermost = {lane.direction: lane for lane in site.lanes}
        for ahead_m in np.sort(30 + 620 * rng.random(260) ** 1.5)[::-1]:
            lane = outermost[1 if rng.random() < 0.5 else -1]
            across_m = site.across_m(lane, ahead_m, 2.6 + rng.exponential(1 + ahead_m / 50))
            radius_m, leaves = rng.uniform(1.6, 3.2), _LEAVES * rng.uniform(0.85, 1.2, 3) ** (0.5, 1, 1)
            tufts = rng.normal(0, 0.42, (int(12 + 5000 / ahead_m), 2)).clip(-0.9, 0.9)
            tufts = tufts[tufts[:, 1].argsort()]
            middles = site.world(across_m + radius_m * tufts[:, 0], ahead_m, radius_m * (1.1 + 1.2 * tufts[:, 1]))
            light = 0.95 + 0.35 * tufts[:, 1] - 0.15 * tufts[:, 0] + rng.normal(0, 0.1, len(tufts))
            size = int(radius_m * 1.9 / len(tufts) ** 0.5 * site.focal_px / ahead_m * _ZOOM * 2**FRACTION_BITS)
            colours = hazed(leaves * light[:, None], ahead_m).tolist()
            for middle, colour in zip(self._on_canvas(site.project(middles)).tolist(), colours, strict=True):
                cv2.circle(self._canvas, middle, size, colour, -1, cv2.LINE_8, FRACTION_BITS)

    def _furniture(self) -> None:
        """The median's guard rails, and lamps along the approaching side."""
        site = self._site
        for across_m in (-0.3 * HALF_MEDIAN_M, 0.3 * HALF_MEDIAN_M):
            for ahead_m in np.arange(8.0, 100, 4):
                post = [site.world(across_m + x, ahead_m, [0, 0.5]) for x in (-0.03, 0.03)]
                self._ribbon(post[0], post[1], (84, 86, 86))
            rail = site.world(across_m - 0.05, _AHEAD_M, 0.45), site.world(across_m + 0.05, _AHEAD_M, 0.62)
            self._ribbon(*rail, _STEEL)
        for ahead_m in np.arange(260.0, 40, -42):
            foot_m = site.across_m(site.carriageways()["approaching"][-1], ahead_m, 1.25)
            pole = [site.world(foot_m + np.array([0, 0, 1.6]) + x, ahead_m, [0, 9 - x, 9.6 - x]) for x in (0, 0.09)]
            self._ribbon(pole[0], pole[1], hazed(np.array(_STEEL) * 0.85, ahead_m))
