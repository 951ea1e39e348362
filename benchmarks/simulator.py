"""How fast the traffic simulator makes video."""

from benchmarks.harness import report, scratch, timed
from farlane.demo.simulator import Scenario, Simulation


def main() -> None:
    scenario = Scenario("ramp", frames=1000)
    with scratch() as folder, timed() as timing:
        Simulation(scenario).write_video(folder / "clip.mp4")
    report("simulate and encode a clip", "40 s", scenario.frames / timing.seconds, "fps", peak_mb=timing.peak_mb)


if __name__ == "__main__":
    main()
