"""A Prefect server on loopback. It runs as a process of its own, started by connection.py."""

import asyncio
import gc
import os
import socket
import sys
from pathlib import Path

from certeza.flows.plumbing.served import Served


def main(standing: bool) -> None:
    listener = socket.socket(fileno=os.dup(sys.stdout.fileno()))
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Imports make only objects that last, so collecting among them is a fifth of the start wasted.
    gc.disable()
    import uvicorn
    from certeza.flows.plumbing.retries import retrying
    from prefect.server.api.server import create_app

    asyncio.run(prepare_database())
    # `final=True` would add only a full collection.
    app = create_app(ephemeral=not standing)
    if standing and (served := Served.here()):
        from certeza.flows.plumbing.reports import add_reports

        add_reports(app, served, "http://{}:{}/api".format(*listener.getsockname()))
    gc.freeze()
    gc.enable()
    settings = uvicorn.Config(
        retrying(app), log_level="error", lifespan="on", timeout_graceful_shutdown=2
    )
    uvicorn.Server(settings).run([listener])


async def prepare_database() -> None:
    """Create or upgrade Prefect's database, one server at a time."""
    from filelock import FileLock
    from prefect.server.database import provide_database_interface
    from prefect.server.database.configurations import AioSqliteConfiguration
    from prefect.server.database.dependencies import temporary_database_config
    from prefect.settings import PREFECT_SERVER_DATABASE_CONNECTION_URL, get_current_settings
    from sqlalchemy import make_url

    from certeza.workspace import workspace

    async def migrate() -> None:
        database = provide_database_interface()
        await database.create_db()
        await (await database.engine()).dispose()

    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    url = make_url(PREFECT_SERVER_DATABASE_CONNECTION_URL.value())
    file = Path(url.database or "")
    with FileLock(home / "certeza.lock"):
        if url.get_backend_name() != "sqlite" or file.exists():
            await migrate()
            return
        # Migrations that stop half-way cannot resume, so a new database appears by a rename.
        with workspace(file.parent) as work:
            draft = AioSqliteConfiguration(f"{url.drivername}:///{work / file.name}")
            with temporary_database_config(draft):
                await migrate()
            (work / file.name).rename(file)


if __name__ == "__main__":
    main(sys.argv[1] == "standing")
