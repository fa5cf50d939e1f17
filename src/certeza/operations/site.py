"""The served surveys' reports as a web site: one page that lists them, and their runs' files."""

import hmac
import json
import tomllib
from base64 import b64encode
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote
from zoneinfo import ZoneInfo

from babel.dates import format_datetime
from jinja2 import Template

from certeza.errors import CertezaError
from certeza.operations.unattended import typed_regions
from certeza.report.wording import Wording
from certeza.results import integrity, store
from certeza.results.folder import LATEST, runs_in
from certeza.results.migrations import current_config
from certeza.suggestions import fold

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

ROOT = "/reports"
BULLETIN = "public/index.html"


@dataclass(frozen=True)
class Failure:
    name: str
    message: str
    page: str


@dataclass(frozen=True)
class Status:
    """What the scheduler knows of a survey. Pages are addresses in its UI."""

    page: str
    timezone: str
    switched_on: bool
    running: bool
    next_run: datetime | None
    # The last run that ended, if it did not end well.
    failure: Failure | None


@dataclass(frozen=True)
class Entry:
    """What the list says of a stored run."""

    path: Path
    created: datetime
    passed: bool
    title: str | None
    period: str | None
    language: str
    whole: bool


def links(run: Path, language: str) -> list[tuple[str, str]]:
    """The words and the address of each of a run's pages."""
    folder = f"{ROOT}/{quote(run.parent.name)}/{quote(run.name)}"
    pages = {"bulletin": BULLETIN, "report": "index.html"}
    return [
        (_words(language)[kind], f"{folder}/{page}")
        for kind, page in pages.items()
        if (run / page).is_file()
    ]


def application(
    reports: Path, names: list[str], status: Callable[[str], Status | None], password: str | None
) -> "ASGIApp":
    """`password` is "name:password", as Prefect takes it."""
    from starlette.applications import Starlette
    from starlette.middleware import Middleware
    from starlette.responses import HTMLResponse
    from starlette.routing import Mount, Route
    from starlette.staticfiles import StaticFiles

    def index(_request: object) -> HTMLResponse:
        return HTMLResponse(page(reports, {name: status(name) for name in names}))

    # StaticFiles follows no link, and no "..", out of its folder.
    folders = [Mount(f"/{n}", StaticFiles(directory=_made(reports / n), html=True)) for n in names]
    return Starlette(
        routes=[Route("/", index), *folders], middleware=[Middleware(_guard, password)]
    )


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _guard(app: "ASGIApp", password: str | None) -> "ASGIApp":
    from starlette.datastructures import Headers, MutableHeaders
    from starlette.responses import PlainTextResponse
    from starlette.types import Message

    expected = b"Basic " + b64encode((password or "").encode())
    challenge = {"WWW-Authenticate": 'Basic realm="certeza", charset="UTF-8"'}

    async def guarded(scope: "Scope", receive: "Receive", send: "Send") -> None:
        async def send_private(message: Message) -> None:
            if message["type"] == "http.response.start":
                # `latest` moves, so a browser must ask again each time.
                MutableHeaders(scope=message)["Cache-Control"] = "private, no-cache"
            await send(message)

        given = Headers(scope=scope).get("authorization", "").encode()
        answer = app
        if password and not hmac.compare_digest(given, expected):
            answer = PlainTextResponse(
                "Give the name and password of Prefect's UI.", 401, challenge
            )
        elif "/." in scope["path"]:
            # A run that is being made lies in a hidden folder, with Stan's files.
            answer = PlainTextResponse("Not Found", 404)
        await answer(scope, receive, send_private)

    return guarded


def page(reports: Path, statuses: dict[str, Status | None]) -> str:
    """The list, in the language of the first survey that has run."""
    surveys = []
    for name, status in statuses.items():
        entries = list(filter(None, map(_entry, runs_in(reports / name))))
        current = (reports / name / LATEST).resolve().name
        latest = next((entry for entry in entries if entry.path.name == current), None)
        others = [entry for entry in entries if entry is not latest]
        surveys.append((name, status, latest, others))
    language = next((latest.language for _, _, latest, _ in surveys if latest), "en")

    def when(moment: datetime, status: Status | None) -> str:
        zone = ZoneInfo(status.timezone if status else "UTC")
        return format_datetime(moment, _words(language)["moment"], zone, language)

    return Template(_source("site.html"), autoescape=True).render(
        surveys=surveys,
        language=language,
        say=_words(language),
        when=when,
        links=lambda entry: links(entry.path, language),
        regions=_regions,
    )


def _entry(folder: Path) -> Entry | None:
    try:
        return _read_entry(folder)
    except CertezaError:
        return None


@lru_cache(maxsize=10_000)
def _read_entry(folder: Path) -> Entry:
    """A stored run never changes, so it is read once."""
    manifest = integrity.read_manifest(folder)
    report = current_config(manifest).report
    return Entry(
        folder,
        datetime.fromisoformat(manifest["created"]),
        manifest["passed"],
        report.title,
        report.period,
        report.language,
        whole=manifest["regions"] is None,
    )


@lru_cache(maxsize=1000)
def _regions(folder: Path) -> list[tuple[str, str]]:
    """Each region's name, with the parameters of its rerun: its label or, if need be, its code."""
    try:
        run = store.load(folder)
        say, column = Wording(run), run.config.domains.region or ""
    except CertezaError:
        return []
    labels = dict(run.estimates.filter(domain=column).select("code", "label").unique().iter_rows())
    uses = Counter(map(fold, labels.values()))
    regions = []
    for code, label in labels.items():
        name, unique = say.domain(column, code), uses[fold(label)] == 1
        typed = label if unique and typed_regions(label) == [label] else code
        parameters = json.dumps({"regions": typed}, ensure_ascii=False)
        regions.append((name if unique else f"{name} ({code})", parameters))
    return sorted(regions, key=lambda region: fold(region[0]))


@cache
def _words(language: str) -> dict[str, str]:
    return {key: texts[language] for key, texts in tomllib.loads(_source("site.toml")).items()}


def _source(name: str) -> str:
    return files("certeza.operations").joinpath(name).read_text(encoding="utf-8")
