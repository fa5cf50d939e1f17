"""A request that finds Prefect's database busy is tried again, inside the server.

With SQLite, Prefect answers 503 to a request that overlaps another's write. Its Python clients then
ask again, but its UI does not, so an analyst's rerun would be lost while another run reports.
"""

import asyncio
import random
import time
from http import HTTPStatus

from starlette.types import ASGIApp, Message, Receive, Scope, Send

RETRY_SECONDS, LONGEST_PAUSE_SECONDS = 30, 0.2


def retrying(app: ASGIApp) -> ASGIApp:
    async def answered(
        scope: Scope, received: list[Message], receive: Receive, send: Send, deadline: float
    ) -> bool:
        earlier, withheld = iter(received.copy()), False

        async def receive_again() -> Message:
            if (message := next(earlier, None)) is None:
                received.append(message := await receive())
            return message

        async def send_unless_busy(message: Message) -> None:
            nonlocal withheld
            if message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE:
                withheld = time.monotonic() < deadline
            if not withheld:
                await send(message)

        try:
            # Routing writes in the scope.
            await app(dict(scope), receive_again, send_unless_busy)
        except Exception:
            # Starlette raises the database's error after it has answered with 503.
            if not withheld:
                raise
        return not withheld

    async def patient(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        received: list[Message] = []
        deadline = time.monotonic() + RETRY_SECONDS
        while not await answered(scope, received, receive, send, deadline):
            await asyncio.sleep(random.uniform(0, LONGEST_PAUSE_SECONDS))

    return patient
