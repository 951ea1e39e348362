"""One simulated clip: its truth, its pictures and its video."""

from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np

from farlane.demo.simulator.landscape import Landscape
from farlane.demo.simulator.painting import paint_vehicle
from farlane.demo.simulator.scenario import FPS, HEIGHT_PX, WIDTH_PX, Scenario
from farlane.demo.simulator.shapes import CARS
from farlane.demo.simulator.site import Site
from farlane.demo.simulator.traffic import Trip, plan_trips
from farlane.demo.simulator.truth import true_boxes
from farlane.pipeline.video import Picture
from farlane.storage.boxes import Boxes, Floats
from farlane.storage.files import appearing_whole
from farlane.storage.scene_map import SceneMap

_NOISE_LEVELS = 1.5
_NOISE_SLACK_PX = 64
"""Each frame takes its noise from another place in one slightly larger sheet."""
_LENS_BLUR_PX = 0.5
_SIGN_LTWH = (296, 84, 48, 40)


class Simulation:
    """Nothing is painted until a picture is asked for, and frames may be asked for in any order.

    >>> simulation = Simulation(Scenario(road="curved", frames=250))
    >>> simulation.write_video(Path("curved.mp4")), simulation.truth, simulation.scene_map
    """

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._site = Site.seeded(scenario.road, scenario.view)
        self._trips = plan_trips(self._site, scenario)
        self._spans = np.array([(trip.first_frame, trip.stop_frame) for trip in self._trips]).reshape(-1, 2)
        self._shifts_px = _camera_shifts(scenario)
        self._margin_px = int(np.ceil(np.abs(self._shifts_px).max(initial=0)))

    @cached_property
    def _truth(self) -> tuple[Boxes, dict[int, str]]:
        return true_boxes(self._site, self._trips, self._shifts_px)

    @property
    def truth(self) -> Boxes:
        """Every vehicle's boxes, sorted and cut to the picture. `occluded` means more than half hidden."""
        return self._truth[0]

    @property
    def classes(self) -> dict[int, str]:
        return self._truth[1]

    @cached_property
    def scene_map(self) -> SceneMap:
        """As the camera saw the road before any move."""
        return self._site.scene_map()

    def background(self) -> Picture:
        """The empty road, before any move."""
        return self._finished(self._scenery_at(np.zeros(2)))

    def picture(self, frame: int) -> Picture:
        """(height, width, 3) BGR, before compression."""
        picture = self._scenery_at(self._shifts_px[frame])
        present = [self._trips[k] for k in np.flatnonzero((self._spans[:, 0] <= frame) & (frame < self._spans[:, 1]))]
        for trip in sorted(present, key=lambda trip: -trip.position[frame - trip.first_frame, 2]):
            paint_vehicle(picture, self._site, trip, frame, self._shifts_px[frame])
        top, left = np.random.default_rng([self.scenario.seed, frame]).integers(_NOISE_SLACK_PX, size=2)
        noise = self._noise[top : top + HEIGHT_PX, left : left + WIDTH_PX]
        return np.asarray(cv2.addWeighted(self._finished(picture), 1, noise, 1, -128))

    def write_video(self, path: Path) -> Path:
        """H.264. The encoder runs on one thread, which makes the same bytes on any number of cores."""
        with appearing_whole(path) as partial, av.open(str(partial), "w") as container:
            options = {"preset": "veryfast", "crf": "18", "g": str(2 * FPS), "threads": "1"}
            stream = container.add_stream("libx264", FPS, options, width=WIDTH_PX, height=HEIGHT_PX)
            for frame in range(self.scenario.frames):
                planes = np.asarray(cv2.cvtColor(self.picture(frame), cv2.COLOR_BGR2YUV_I420), np.uint8)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
            container.mux(stream.encode())
        return path

    @cached_property
    def _noise(self) -> Picture:
        shape = (HEIGHT_PX + _NOISE_SLACK_PX, WIDTH_PX + _NOISE_SLACK_PX, 1)
        levels = np.random.default_rng(self.scenario.seed).normal(128, _NOISE_LEVELS, shape)
        return levels.round().astype(np.uint8).repeat(3, 2)

    @cached_property
    def _scenery(self) -> Picture:
        scenery = Landscape(self._site, self.scenario.view, self._margin_px).paint()
        if self.scenario.sign:
            _paint_sign(scenery[self._margin_px :, self._margin_px :], self._site)
        return scenery

    def _scenery_at(self, shift_px: Floats) -> Picture:
        if not self._margin_px:
            return self._scenery.copy()
        middle = np.array([WIDTH_PX - 1, HEIGHT_PX - 1]) / 2 + self._margin_px - shift_px
        return np.asarray(cv2.getRectSubPix(self._scenery, (WIDTH_PX, HEIGHT_PX), middle.tolist()))

    def _finished(self, picture: Picture) -> Picture:
        """As the lens blurs it and the recorder captions it."""
        cv2.GaussianBlur(picture, (3, 3), _LENS_BLUR_PX, picture)
        if caption := self.scenario.caption:
            (width_px, _), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.4, 1)
            picture[:16, : width_px + 8] //= 3
            cv2.putText(picture, caption, (4, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (240, 240, 240), 1, cv2.LINE_AA)
        return picture


def _camera_shifts(scenario: Scenario) -> Floats:
    """(frames, 2). A pole sways at a few cycles a second."""
    rng = np.random.default_rng([scenario.seed, 1])
    time_s = np.arange(scenario.frames)[:, None, None] / FPS
    sway = np.sin(2 * np.pi * (time_s * rng.uniform(0.7, 4, (2, 2)) + rng.random((2, 2)))).mean(-1)
    shifts_px = scenario.shake_px * sway
    if scenario.camera_move:
        frame, dx_px, dy_px = scenario.camera_move
        shifts_px[frame:] += dx_px, dy_px
    return shifts_px


def _paint_sign(scenery: Picture, site: Site) -> None:
    left, top, width, height = _SIGN_LTWH
    for post in (left + 8, left + width - 10):
        scenery[top : top + height + 22, post : post + 2] = 96
    scenery[top : top + height, left : left + width] = 235
    board = scenery[top + 2 : top + height - 2, left + 2 : left + width - 2]
    board[:] = 150
    car = Trip(CARS[0], (46, 44, 178), 0, np.array([[0.0, 0, 42]]), np.array([2.6]))
    middle_px = site.project(car.position[0] + (0, 0.6, 0))
    paint_vehicle(board, site, car, 0, np.array(board.shape[1::-1]) / 2 - middle_px)
