"""`farlane up`, and each flow on a small input beside its command. The difference is what Prefect costs a run."""

import time

import psutil

from benchmarks.harness import farlane, needs, report, scratch
from farlane.storage.workspace import Workspace
from tests.support.filled import add_filled_clip, receding
from tests.support.services import Up, running_up

IDLE_S = 10


def beside(up: Up, flow: str, size: str, command: list[object], **parameters: object) -> None:
    plain = farlane(*command)
    processes, peak_bytes = psutil.Process(up.process.pid), 0
    start, run = time.perf_counter(), up.server.start(flow, **parameters)
    while not up.server.has_ended(run.id):
        peak_bytes = max(peak_bytes, sum(map(resident_bytes, [processes, *processes.children(recursive=True)])))
        time.sleep(0.5)
    seconds = time.perf_counter() - start
    up.ended(run)
    peer = f"farlane {command[0]}"
    report(f"{flow}, with all services", size, seconds, peak_mb=peak_bytes / 2**20, peer=peer, peer_value=plain.seconds)


def resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def idle_share(up: Up) -> float:
    processes = [psutil.Process(up.process.pid), up.child("server"), up.child("workers")]
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(IDLE_S)
    return 100 * (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / IDLE_S


def main() -> None:
    with scratch() as folder:
        workspace = Workspace(folder / "workspace", create=True)
        for scene in "abc":
            add_filled_clip(workspace, scene, "1", [receding(10 * ord(scene) + number) for number in range(10)])
        start = time.perf_counter()
        with running_up(workspace.folder) as up:
            report("farlane up", "first start", time.perf_counter() - start)
            report("farlane up", "idle", idle_share(up), "% of a core")
            release, run = str(folder / "release"), str(folder / "run")
            export = ["export", "-w", workspace.folder, "--out", folder / "plain-release"]
            beside(up, "export-release", "30 tracks", export, out=release, train=False)
            train = ["train", release, "--model", "perspective-net", "--preset", "tiny", "--out", folder / "plain-run"]
            beside(up, "train-model", "30 tracks, tiny", train, release=release, preset="tiny", out=run)
            evaluate = ["evaluate", release, run, "--out", folder / "report"]
            beside(up, "evaluate-models", "30 tracks", evaluate, release=release, runs=[run])
            shared = needs("FARLANE_SHARED")
            videos, weights = shared / "footage/highway", shared / "weights/yolo11n.pt"
            farlane("ingest", next(videos.glob("*/*.mp4")), "--weights", weights, "-w", folder / "warm")
            ingest = ["ingest", videos, "--weights", weights, "-w", folder / "plain"]
            beside(up, "ingest-videos", "22 clips of 10 s", ingest, folder=str(videos), weights=str(weights))


if __name__ == "__main__":
    main()
