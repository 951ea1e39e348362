import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from farlane.storage.database import FORMAT, DatabaseError, connect
from farlane.storage.errors import FarlaneError
from farlane.storage.jobs import MAX_ATTEMPTS, Batch
from farlane.storage.scenes import ensure_scene
from farlane.storage.tables import metadata, scenes
from farlane.storage.workspace import Workspace

COUNT = sa.select(sa.func.count()).select_from(scenes)


def test_an_older_database_is_migrated_to_just_the_present_tables(any_workspace):
    with any_workspace.writing() as db:
        metadata.drop_all(db)
        db.exec_driver_sql("DELETE FROM alembic_version")
    with Workspace(any_workspace.folder).reading() as db:
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == str(FORMAT)
        assert compare_metadata(context, metadata) == []


def test_a_newer_database_is_refused(any_workspace):
    with any_workspace.writing() as db:
        db.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{FORMAT + 1}'")
    with pytest.raises(FarlaneError, match=f"has format {FORMAT + 1}.*Upgrade Farlane"):
        Workspace(any_workspace.folder)


def test_a_new_database_can_be_opened_by_many_at_once(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        for attempt in range(5):
            opened = list(pool.map(lambda folder: Workspace(folder, create=True), [tmp_path / str(attempt)] * 8))
            with opened[0].reading() as db:
                assert db.scalar(COUNT) == 0


def test_a_reader_keeps_its_snapshot(any_workspace):
    with any_workspace.reading() as reader:
        assert reader.scalar(COUNT) == 0
        with any_workspace.writing() as writer:
            ensure_scene(writer, "new")
        assert reader.scalar(COUNT) == 0
    with any_workspace.reading() as reader:
        assert reader.scalar(COUNT) == 1


def test_writers_take_turns(any_workspace):
    def add_next(_):
        with any_workspace.writing() as db:
            ensure_scene(db, str(db.scalar(COUNT)))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_next, range(30)))
    with any_workspace.reading() as db:
        assert db.scalar(COUNT) == 30


def test_a_full_database_says_so_and_keeps_what_it_had(workspace):
    with workspace.writing() as db:
        ensure_scene(db, "kept")
    with pytest.raises(DatabaseError, match="disk is full"), workspace.writing() as db:
        db.exec_driver_sql("PRAGMA max_page_count=1")
        ensure_scene(db, "x" * 100_000)
    with workspace.reading() as db:
        assert db.scalars(sa.select(scenes.c.name)).all() == ["kept"]


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "farlane.db").write_text("not a database" * 100)
    with pytest.raises(DatabaseError, match=r"farlane\.db.*Restore a backup"):
        Workspace(tmp_path)


def test_a_lost_connection_is_made_again(team_workspace):
    with team_workspace.reading() as db:
        backend = db.scalar(sa.select(sa.func.pg_backend_pid()))
    with Workspace(team_workspace.folder).reading() as db:
        db.execute(sa.select(sa.func.pg_terminate_backend(backend, 5000)))
    with team_workspace.writing() as db:
        assert ensure_scene(db, "after") == 1


@pytest.mark.parametrize("form", ["postgresql://u:hush@{}/d", "postgresql://u:a@hush@{}/d", "u:hush@{}", "x://hush@{}"])
def test_no_error_quotes_the_password(form):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(FarlaneError, match="postgresql://") as refusal:
            connect(form.format(f"127.0.0.1:{closed.getsockname()[1]}"))
    assert "hush" not in str(refusal.value)


def test_each_job_is_taken_once(any_workspace):
    batch = Batch(any_workspace, "one")
    batch.add({"n": n} for n in range(20))
    Batch(any_workspace, "other").add([{"n": -1}])
    with ThreadPoolExecutor(4) as pool:
        taken = [job.request["n"] for job in pool.map(batch.take, map(str, range(24))) if job]
    assert sorted(taken) == list(range(20))


def test_a_freed_job_is_tried_again_but_not_for_ever(any_workspace):
    batch = Batch(any_workspace, "one")
    batch.add([{}])
    for attempt in range(MAX_ATTEMPTS):
        assert not batch.read()[0].settled
        job = batch.take("worker")
        batch.free(job, f"trouble {attempt}")
    batch.finish(job, {"too": "late"})
    [job] = batch.read()
    assert (job.settled, job.result, job.trouble, batch.take("worker")) == (True, None, "trouble 2", None)


def test_a_worker_with_the_database_but_another_store_is_out_of_reach(team_workspace, tmp_path, monkeypatch):
    Batch(team_workspace, "one").add([{}])
    assert Batch(Workspace(tmp_path / "second machine"), "one").in_reach
    monkeypatch.delenv("FARLANE_STORE_URL")
    assert not Batch(Workspace(tmp_path / "third machine"), "one").in_reach
