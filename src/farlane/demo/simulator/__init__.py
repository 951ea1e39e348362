"""Seeded highway scenes with exact truth, for the demo, the tests and the pictures in the docs."""

from farlane.demo.simulator.scenario import CameraMove, Scenario
from farlane.demo.simulator.simulation import Simulation

__all__ = ["CameraMove", "Scenario", "Simulation"]
