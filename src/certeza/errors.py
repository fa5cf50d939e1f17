"""The errors that users see. Their text holds causes and counts, never a respondent's data."""

from pathlib import Path


class CertezaError(Exception):
    """A failure whose message is safe to print, log and store."""

    exit_status = 1


class InputError(CertezaError, ValueError):
    """Bad input or configuration. Each problem states its cause and its remedy."""

    exit_status = 2

    def __str__(self) -> str:
        if len(self.args) == 1:
            return str(self.args[0])
        return "\n".join([f"{len(self.args)} problems:", *(f"- {arg}" for arg in self.args)])


class DiagnosticsError(CertezaError):
    """A fit still failed its diagnostics after refitting. The run is kept in `folder`."""

    exit_status = 3

    def __init__(self, message: str, folder: Path) -> None:
        super().__init__(message, folder)
        self.folder = folder

    def __str__(self) -> str:
        return str(self.args[0])
