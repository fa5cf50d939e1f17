import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx
from certeza.flows.plumbing import retries
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route


def ask(faults):
    """The answer to one request, and the body that each attempt read."""
    bodies = []

    async def echo(request):
        bodies.append(await request.body())
        if faults:
            raise faults.pop(0)
        return Response(bodies[-1], 201)

    def refuse(_request, fault):
        return Response(status_code=503 if isinstance(fault, TimeoutError) else 500)

    async def pieces():
        yield b"Norte, "
        yield b"Sur"

    async def post():
        routes = [Route("/", echo, methods=["POST"])]
        app = retries.retrying(Starlette(routes=routes, exception_handlers={Exception: refuse}))
        transport = httpx.ASGITransport(app, raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.post("http://127.0.0.1/", content=pieces())

    # A browser's fixture may hold this thread's event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, post()).result(), bodies


def test_each_attempt_reads_the_whole_body():
    response, bodies = ask([TimeoutError(), TimeoutError()])
    assert (response.status_code, response.content) == (201, b"Norte, Sur")
    assert bodies == [b"Norte, Sur"] * 3


def test_another_fault_is_not_retried():
    response, bodies = ask([ValueError()])
    assert (response.status_code, len(bodies)) == (500, 1)


def test_a_database_that_stays_busy_is_reported(monkeypatch):
    monkeypatch.setattr(retries, "RETRY_SECONDS", 0.1)
    assert ask([TimeoutError()] * 1000)[0].status_code == 503
