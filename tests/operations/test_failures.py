import errno
import traceback

import polars as pl
import pytest

from certeza import CertezaError, InputError
from certeza.operations.failures import safely
from certeza.operations.webhook import notify
from tests.operations.tiny import webhook

SECRET = "Zyxwvut"


def fail(error):
    try:
        raise ValueError(SECRET)
    except ValueError as cause:
        raise error from cause


@pytest.mark.parametrize(
    ("error", "shown", "status"),
    [
        (InputError("Correct the key."), "Correct the key.", 2),
        (KeyError(SECRET), "test_failures.py", 1),
        (pl.exceptions.PanicException(SECRET), "Unexpected PanicException", 1),
        (OSError(errno.ENOSPC, SECRET), "No space left on device. Free some space", 1),
        (pl.exceptions.ComputeError(f"{SECRET} (os error 28)"), "No space left", 1),
        (MemoryError(SECRET), "out of memory", 1),
    ],
)
def test_a_failure_shows_its_kind_and_quotes_nothing(error, shown, status):
    with pytest.raises(CertezaError, match=shown) as failure:
        safely(fail, error)
    assert failure.value.exit_status == status
    assert SECRET not in "".join(traceback.format_exception(failure.value))


def test_an_interruption_passes():
    with pytest.raises(KeyboardInterrupt):
        safely(fail, KeyboardInterrupt())


def test_a_webhook_that_is_gone_is_only_remarked_on(tmp_path, caplog):
    with webhook() as (address, _):
        (tmp_path / "a.toml").write_text(f'[operations]\nwebhook = "{address}"')
    notify(tmp_path / "a.toml", CertezaError("Failed."))
    assert "not notified" in caplog.text and "secret-token" not in caplog.text


def test_an_error_in_handling_an_interruption_is_an_interruption():
    def interrupted():
        try:
            raise KeyboardInterrupt
        except KeyboardInterrupt:
            int(SECRET)

    with pytest.raises(KeyboardInterrupt):
        safely(interrupted)
