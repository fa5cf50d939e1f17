"""Telling the user's webhook of a failure."""

import json
import logging
import tomllib
from pathlib import Path
from urllib.request import Request, urlopen

from certeza.config.operations import Operations

log = logging.getLogger("certeza")

TIMEOUT_SECONDS = 10


def operations(config: Path) -> Operations:
    """That section alone, so that a mistake in another can still be reported."""
    try:
        return Operations.model_validate(tomllib.loads(config.read_text("utf-8-sig"))["operations"])
    except (OSError, ValueError, KeyError):
        return Operations()


def notify(config: Path, message: str, status: int) -> None:
    """`message` must be safe to store. Slack, Mattermost and Teams show the `text` field."""
    address = operations(config).webhook
    if address is None:
        return
    body = {"text": f"certeza failed on {config}: {message}", "config": str(config)}
    request = Request(
        address,
        json.dumps(body | {"exit_status": status}).encode(),
        {"Content-Type": "application/json"},
    )
    try:
        urlopen(request, timeout=TIMEOUT_SECONDS).close()
    except Exception as error:
        # The error's text could hold the address, which is often a secret.
        log.warning("The webhook was not notified (%s).", type(error).__name__)
