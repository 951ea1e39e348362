import pytest

from farlane.model.options import TrainingOptions
from support.releases import make_release
from support.simulated import jittered, simulated

SPLITS = {"a": "train", "b": "train", "c": "train", "d": "val", "e": "test", "f": "test"}


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """Six simulated scenes with noisy boxes, two of each kind of road."""
    roads = ["curved", "straight", "ramp", "straight", "curved", "ramp"]
    scenes = {name: simulated(roads[n], frames=1500, view=n + 1, seed=n) for n, name in enumerate(SPLITS)}
    boxes = {f"{name}/clip": jittered(scene.truth) for name, scene in scenes.items()}
    maps = {name: scene.scene_map for name, scene in scenes.items()}
    return make_release(tmp_path_factory.mktemp("models") / "release", boxes, maps, SPLITS)


def _trained(release, tmp_path_factory, model):
    from farlane.model.training import train

    folder = tmp_path_factory.mktemp(model)
    train(release, folder, TrainingOptions(model=model, preset="tiny"))
    return folder


@pytest.fixture(scope="session")
def perspective_run(release, tmp_path_factory):
    return _trained(release, tmp_path_factory, "perspective-net")


@pytest.fixture(scope="session")
def map_rstnet_run(release, tmp_path_factory):
    return _trained(release, tmp_path_factory, "map-rstnet")


@pytest.fixture(scope="session", params=["perspective_run", "map_rstnet_run"])
def either_run(request):
    return request.getfixturevalue(request.param)
