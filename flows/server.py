"""A Prefect server on loopback. It runs as a process of its own, started by connection.py."""

import gc
import os
import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path


def main(standing: bool) -> None:
    listener = socket.socket(fileno=os.dup(sys.stdout.fileno()))
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Imports make only objects that last, so collecting among them is a fifth of the start wasted.
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app

    prepare_database()
    app = create_app(ephemeral=not standing, final=True)
    gc.freeze()
    gc.enable()
    settings = uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=2)
    uvicorn.Server(settings).run([listener])


def prepare_database() -> None:
    """Create or upgrade Prefect's database, one server at a time. A new one appears whole."""
    from filelock import FileLock
    from prefect.server.database.alembic_commands import alembic_upgrade
    from prefect.settings import (
        PREFECT_SERVER_DATABASE_CONNECTION_URL,
        get_current_settings,
        temporary_settings,
    )
    from sqlalchemy import make_url

    from certeza.workspace import workspace

    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    url = make_url(PREFECT_SERVER_DATABASE_CONNECTION_URL.value())
    file = Path(url.database or "")
    with FileLock(home / "certeza.lock"):
        if url.get_backend_name() != "sqlite" or file.exists():
            alembic_upgrade()
            return
        with workspace(file.parent) as work:
            draft = url.set(database=str(work / "draft.db"))
            with temporary_settings({PREFECT_SERVER_DATABASE_CONNECTION_URL: str(draft)}):
                alembic_upgrade()
            with closing(sqlite3.connect(work / "draft.db")) as database:
                database.execute("VACUUM INTO ?", [str(work / "whole.db")])
            with closing(sqlite3.connect(work / "whole.db")) as database:
                database.execute("PRAGMA journal_mode = WAL")
            (work / "whole.db").rename(file)


if __name__ == "__main__":
    main(sys.argv[1] == "standing")
