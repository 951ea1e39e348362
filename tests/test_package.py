"""The wheel is the whole product, and the layers keep their promises."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import farlane

ROOT = Path(__file__).parents[1]
LAYERS = ("storage", "model", "pipeline", "annotation_tools", "flows")


def sources():
    """Each source file and asset, by its name in the wheel."""
    folders = {f"farlane/{layer}": ROOT / layer for layer in LAYERS} | {"farlane": ROOT / "src/farlane"}
    return {
        f"{prefix}/{path.relative_to(folder).as_posix()}": path
        for prefix, folder in folders.items()
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def test_the_wheel_holds_every_source_file_and_runs_outside_the_checkout(tmp_path):
    copy = tmp_path / "checkout"
    for name in (*LAYERS, "src"):
        shutil.copytree(ROOT / name, copy / name, symlinks=True, ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=copy, check=True, capture_output=True
    )
    with zipfile.ZipFile(*copy.glob("dist/*.whl")) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == set(sources())
        wheel.extractall(tmp_path / "site")
    script = "import farlane.storage, farlane.cli; print(farlane.storage.__file__); farlane.cli.app(['--help'])"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.startswith(str(tmp_path / "site")) and "ingest" in done.stdout


def test_one_module_imports_ultralytics():
    importing = [
        name for name, path in sources().items() if name.endswith(".py") and "from ultralytics" in path.read_text()
    ]
    assert importing == ["farlane/pipeline/tracking/ultralytics_parts.py"]


def test_every_public_name_loads():
    assert all(getattr(farlane, name).__name__ == name for name in farlane.__all__)


def test_the_command_line_and_ingest_load_neither_torch_nor_prefect_to_start():
    script = "import sys, farlane.cli, farlane.pipeline.ingest; print({'torch', 'prefect'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
