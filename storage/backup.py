"""Copies a workspace, live or not: to a backup, back from one, and from the embedded default to a team's servers.

A backup is itself an embedded workspace, so every command can open it.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from farlane.storage.clips import recording_key
from farlane.storage.database import describe
from farlane.storage.errors import FarlaneError
from farlane.storage.files import appearing_whole
from farlane.storage.progress import Progress, silent
from farlane.storage.settings import FILE_NAME, Settings, read_settings
from farlane.storage.tables import clips, jobs, metadata, scenes
from farlane.storage.tracks import missing_files
from farlane.storage.workspace import BACKUP_NOTE, DATABASE_NAME, MOVED_NOTE, Workspace

STORE_FOLDERS = ("tracks", "clips", "detections", "releases", "runs", "reports")
ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class Copied:
    rows: dict[str, int]
    """By table."""
    missing_recordings: list[str]
    missing_files: list[str]
    """Of tracks, which the original lacked too."""


def back_up(workspace: Workspace, out: Path, *, recordings: bool = False, progress: Progress = silent) -> Copied:
    if out.exists():
        raise FarlaneError(f"{out} exists already. Name a new folder for each backup.")
    if any(out.resolve().is_relative_to(workspace.folder.resolve() / name) for name in STORE_FOLDERS):
        raise FarlaneError(f"{out} is among the files to be backed up. Name a folder outside the workspace.")
    with appearing_whole(out) as unfinished:
        unfinished.mkdir(mode=0o700)
        _keep_settings(workspace.settings, unfinished)
        (unfinished / BACKUP_NOTE).write_text("A backup of a Farlane workspace. `farlane restore` brings it back.\n")
        backup = Workspace(unfinished, create=True)
        try:
            return copy_workspace(workspace, backup, recordings=recordings, progress=progress)
        finally:
            backup.engine.dispose()


def restore(backup: Path, folder: Path, progress: Progress = silent) -> Copied:
    """Into an empty workspace, on whichever database and store its settings name."""
    if not (backup / DATABASE_NAME).exists():
        raise FarlaneError(f"{backup} is not a backup: it has no {DATABASE_NAME}.")
    source, workspace = Workspace(backup, embedded=True), Workspace(folder, create=True)
    recordings = workspace.store.remote or source.store.exists("recordings")
    copied = copy_workspace(source, workspace, recordings=recordings, progress=progress)
    _keep_settings(source.settings, workspace.folder)
    return copied


def carry_over(folder: Path, progress: Progress = silent) -> Copied:
    """From the database and files in a workspace's folder to those that its settings now name."""
    source, settings, note = Workspace(folder, embedded=True), read_settings(folder), folder / MOVED_NOTE
    if not (settings.database_url and settings.store_url):
        raise FarlaneError(f"Set both database_url and store_url first, in {folder / FILE_NAME} or the environment.")
    with ExitStack() as on_failure:
        if not note.exists():
            on_failure.callback(note.unlink, missing_ok=True)
            # In a writer's turn, so that each edit is either in the copy or refused.
            with source.writing():
                note.write_text("This workspace was carried over to servers. To work here again, delete this file.\n")
        copied = copy_workspace(source, Workspace(folder), recordings=True, progress=progress)
        on_failure.pop_all()
    return copied


def copy_workspace(source: Workspace, target: Workspace, *, recordings: bool, progress: Progress) -> Copied:
    """Rows come from one snapshot and are committed last, so a copy that fails can be run again.

    Files are immutable, and written before the rows that name them: those listed after the snapshot include them all.
    """
    with source.reading() as old:
        clip_rows = old.execute(clips.select().where(clips.c.recording.is_not(None))).all()
        with target.reading() as new:
            _require_empty(new)
        steps = len(STORE_FOLDERS) + len(clip_rows)
        for step, folder in enumerate(STORE_FOLDERS):
            progress(folder, step, steps)
            target.store.copy(source.store, folder, folder)
        places = {}
        for step, clip in enumerate(clip_rows, len(STORE_FOLDERS)):
            progress(clip.name, step, steps)
            places[clip.id] = _place_recording(clip, source, target, copy=recordings)
        with target.writing() as new:
            _require_empty(new)
            rows = {table.name: _copy_table(table, old, new) for table in metadata.sorted_tables if table is not jobs}
            for clip_id, place in places.items():
                new.execute(clips.update().where(clips.c.id == clip_id).values(recording=place))
        lost = missing_files(old, target.store)
    return Copied(rows, [place for place in places.values() if recordings and Path(place).is_absolute()], lost)


def _place_recording(clip: sa.Row[Any], source: Workspace, target: Workspace, *, copy: bool) -> str:
    """Its key if the target's store has it now, or else the path where it was last seen."""
    key = recording_key(clip.fingerprint, Path(clip.recording).name)
    if copy:
        target.store.copy(*source.locate(clip.recording), key)
    if target.store.exists(key):
        return key
    return clip.recording if Path(clip.recording).is_absolute() else clip.provenance["file"]["path"]


def _require_empty(db: sa.Connection) -> None:
    if db.scalar(sa.select(sa.func.count()).select_from(scenes)):
        advice = "Name an empty one with FARLANE_DATABASE_URL, or without that a new folder with --workspace"
        raise FarlaneError(f"The database {describe(db.engine)} holds work already, and was left as it is. {advice}.")


def _copy_table(table: sa.Table, old: sa.Connection, new: sa.Connection) -> int:
    count = 0
    query = table.select().order_by(*table.primary_key).execution_options(yield_per=ROWS_AT_ONCE)
    for rows in old.execute(query).mappings().partitions():
        new.execute(table.insert(), list(map(dict, rows)))
        count += len(rows)
    numbered = table.autoincrement_column
    if count and numbered is not None and new.dialect.name == "postgresql":
        # PostgreSQL does not notice the ids that it was given, and would hand them out again.
        sequence = sa.func.pg_get_serial_sequence(table.name, numbered.name)
        new.execute(sa.select(sa.func.setval(sequence, sa.func.max(numbered))))
    return count


def _keep_settings(settings: Settings, folder: Path) -> None:
    """All but the servers' addresses, which hold secrets and would lead a backup back to the live workspace."""
    values = settings.model_dump(mode="json", exclude={"database_url", "store_url"}, exclude_defaults=True)
    if values and not (folder / FILE_NAME).exists():
        (folder / FILE_NAME).write_text("".join(f"{name} = {value!r}\n" for name, value in values.items()))
