"""A PostgreSQL database and an S3 bucket of a test's own, on the servers that `.ci/services` starts."""

import os
from contextlib import contextmanager
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
import sqlalchemy as sa
from pyarrow import fs

from farlane.storage.workspace import Workspace


@contextmanager
def team_servers():
    """Yields the environment variables that put a workspace there."""
    if not os.environ.get("FARLANE_TEST_DATABASE_URL"):
        pytest.skip("needs PostgreSQL and S3: source .ci/services")
    name = f"farlane{uuid4().hex[:12]}"
    server, s3 = sa.make_url(os.environ["FARLANE_TEST_DATABASE_URL"]), urlsplit(os.environ["FARLANE_TEST_S3_URL"])
    endpoint = f"http://{s3.hostname}:{s3.port}"
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    buckets = fs.S3FileSystem(
        access_key=s3.username,
        secret_key=s3.password,
        endpoint_override=endpoint,
        allow_bucket_creation=True,
        allow_bucket_deletion=True,
    )
    engine = sa.create_engine(server, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as db:
        db.exec_driver_sql(f"CREATE DATABASE {name}")
        buckets.create_dir(name)
        try:
            yield {
                "FARLANE_DATABASE_URL": server.set(database=name).render_as_string(hide_password=False),
                "FARLANE_STORE_URL": f"s3://{name}/team",
                "AWS_ENDPOINT_URL": endpoint,
                "AWS_ENDPOINT_URL_S3": endpoint,
                "AWS_ACCESS_KEY_ID": s3.username,
                "AWS_SECRET_ACCESS_KEY": s3.password,
            }
        finally:
            db.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
            buckets.delete_dir(name)


@contextmanager
def environment(variables):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        yield


def secrets_of(variables):
    return [sa.make_url(variables["FARLANE_DATABASE_URL"]).password, variables["AWS_SECRET_ACCESS_KEY"]]


@pytest.fixture
def team():
    with team_servers() as variables:
        yield variables


@pytest.fixture
def team_workspace(tmp_path, team):
    with environment(team):
        yield Workspace(tmp_path / "team")


@pytest.fixture(params=["workspace", "team_workspace"])
def any_workspace(request):
    """The embedded default, then PostgreSQL and S3."""
    return request.getfixturevalue(request.param)
