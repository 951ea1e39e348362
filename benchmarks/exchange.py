"""Labels in and releases out, through each interface, and the calls that read a release."""

import shutil
from pathlib import Path

from benchmarks.flow_timing import flow
from benchmarks.harness import farlane, python, report
from benchmarks.lorft_inputs import Input, inputs
from tests.support.services import running_up

_OPENED = "release = farlane.open_release(given[0]); boxes = release.boxes"


def importing(size: str, given: Input, out: Path) -> None:
    command = "import", given.source, "--verified", "-w", out / "by-command"
    report("`farlane import`", size, farlane(*command))
    report("`farlane import`, nothing new", size, farlane(*command))
    call = python("farlane.import_labels(*given, verified=True)", out / "by-call", given.source)
    report("`farlane.import_labels()`", size, call)


def exporting(size: str, given: Input, out: Path) -> None:
    workspace = "-w", out / "by-command"
    report("`farlane export`", size, farlane("export", "--out", out / "release", *workspace))
    call = python("farlane.export_release(*given, resplit=True)", out / "by-call", out / "resplit")
    report("`farlane.export_release()`", size, call)
    with running_up(out / "by-command") as up:
        report("Flow `export-release`", size, flow(up, "export-release", train=False))
    for name in ("lorft", "mot", "cvat"):
        report(
            f"`farlane export --format {name}`",
            size,
            farlane("export", "--format", name, "--out", out / name, *workspace),
        )
        if name == "cvat" and given.copies == 1:
            importing_xml(size, out / name, out / "from-cvat")
        shutil.rmtree(out / name)
    report("`farlane check`", size, farlane("check", out / "release"))
    report("`farlane compare`", size, farlane("compare", out / "release", out / "resplit"))


def importing_xml(size: str, folder: Path, workspace: Path) -> None:
    parsing = "for path in given: ElementTree.parse(path)"
    bare = python(parsing, *folder.rglob("*.xml"), setup="from xml.etree import ElementTree")
    peer = {"peer": "`ElementTree.parse` alone", "peer_value": bare.seconds}
    report("`farlane import` of that XML", size, farlane("import", folder, "-w", workspace), **peer)


def reading(size: str, release: Path) -> None:
    plain = python("pandas.read_parquet(given[0])", release / "boxes.parquet", setup="import pandas")
    ours = python(_OPENED, release, setup="import pandas")
    report("`farlane.open_release().boxes`", size, ours, peer="`pandas.read_parquet`", peer_value=plain.seconds)
    report("`Boxes.tracks()`, all of them", size, python("sum(map(len, boxes.tracks()))", release, setup=_OPENED))
    lookup = "farlane.Road(next(iter(release.maps.values()))).on_road(boxes.bottom_centre)"
    report("`farlane.Road().on_road()`, for every box", size, python(lookup, release, setup=_OPENED))
    dataset = "windows = farlane.WindowDataset(given[0])"
    report("`farlane.WindowDataset()`", size, python(dataset, release))
    report("One pass over it", size, python("[windows[k] for k in range(len(windows))]", release, setup=dataset))


def main() -> None:
    for size, given, out in inputs("Labels and releases"):
        importing(size, given, out)
        exporting(size, given, out)
        reading(size, out / "release")
        if not given.home.joinpath("release").exists():  # Spares the parts that follow from making them again.
            given.home.mkdir(parents=True, exist_ok=True)
            shutil.move(out / "by-command", given.home / "workspace")
            shutil.move(out / "release", given.home / "release")


if __name__ == "__main__":
    main()
