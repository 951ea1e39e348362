import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from farlane.storage.workspace import Workspace

# Tests run side by side, and PyTorch's threads spin when they have to share a core.
os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

EXCUSED_SKIPS = ("needs a GPU", "needs the LoRFT data")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """With FARLANE_STRICT, as in CI, a skip is a failure unless it is for want of a GPU or the LoRFT data."""
    report = yield
    strict = os.environ.get("FARLANE_STRICT")
    if strict and report.skipped and not any(excuse in str(report.longrepr) for excuse in EXCUSED_SKIPS):
        report.outcome, report.longrepr = "failed", f"Skipped under FARLANE_STRICT: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """Keeps the developer's workspace, weights and cache out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("WORKSPACE", "WEIGHTS", "DATABASE_URL", "STORE_URL", "OBSERVED_FRAMES", "DISTANT_FRAMES"):
            patch.delenv(f"FARLANE_{name}", raising=False)
        patch.setenv("FARLANE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def _folder(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"needs {what}: set {variable}")
    return Path(os.environ[variable]).absolute()


@pytest.fixture(scope="session")
def shared():
    return _folder("FARLANE_SHARED", "the reference footage, weights and scorers")


@pytest.fixture(scope="session")
def lorft():
    return _folder("FARLANE_LORFT", "the LoRFT data")


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", create=True)


@pytest.fixture(scope="session")
def farlane():
    """Runs the real command: `farlane("status", "-w", folder)`. It must succeed unless `check=False`."""

    def run(*arguments, check=True, **options):
        command = [sys.executable, "-m", "farlane", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    return run
