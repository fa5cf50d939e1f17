"""Telling the user's webhook of a failure."""

import json
import logging
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import Request, urlopen

from certeza.config.operations import Operations
from certeza.errors import CertezaError

log = logging.getLogger("certeza")

TIMEOUT_SECONDS = 10


def operations(config: Path) -> Operations:
    """That section alone, so that a mistake in another can still be reported."""
    try:
        return Operations.model_validate(tomllib.loads(config.read_text("utf-8-sig"))["operations"])
    except (OSError, ValueError, KeyError):
        return Operations()


def notify(config: Path, failure: CertezaError) -> None:
    """`text` is the field that chat services show."""
    address = operations(config).webhook
    if address is None:
        return
    body = {"text": f"certeza failed on {config}: {failure}", "config": str(config)}
    request = Request(
        address,
        json.dumps(body | {"exit_status": failure.exit_status}).encode(),
        {"Content-Type": "application/json"},
    )
    try:
        urlopen(request, timeout=TIMEOUT_SECONDS).close()
    except Exception as error:
        # The error's text could hold the address, which is often a secret.
        log.warning("The webhook was not notified (%s).", type(error).__name__)


@contextmanager
def notifying(config: Path) -> Iterator[None]:
    try:
        yield
    except CertezaError as failure:
        notify(config, failure)
        raise
