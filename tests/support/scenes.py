"""What the flows' tests work on: short simulated videos, and scenes that are ready to be released."""

from farlane.demo.simulator import Scenario, Simulation
from farlane.storage.scenes import save_map
from farlane.storage.tables import State
from support.simulated import add_truth, simulated


def write_clip(path, seed, frames=100):
    return Simulation(Scenario(seed=seed, frames=frames, vehicles_per_minute=60)).write_video(path)


def add_verified_scenes(workspace, count=3):
    for number in range(count):
        simulation = simulated(frames=450, vehicles_per_minute=40, view=number + 1, seed=number)
        clip = add_truth(workspace, f"verified-{number}", "clip", simulation.truth, State.VERIFIED)
        with workspace.writing() as db:
            save_map(db, clip.scene_id, simulation.scene_map, approved_by="lead-1")
