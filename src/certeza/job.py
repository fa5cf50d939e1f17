"""What a user asks for: paths and region names, never data."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Job:
    config: Path
    data: Path | None = None
    regions: tuple[str, ...] = ()
    out: Path | None = None
    # Holds a folder of runs for each survey, where there is no `out`.
    reports: Path = Path("reports")

    @classmethod
    def of(
        cls,
        config: Path | str,
        regions: Iterable[object] = (),
        data: Path | str | None = None,
        out: Path | str | None = None,
        reports: Path | str = "reports",
    ) -> Self:
        """A job with absolute paths, so that another process can run it."""
        return cls(
            _absolute(config),
            _absolute(data) if data else None,
            tuple(map(str, regions)),
            _absolute(out) if out else None,
            _absolute(reports),
        )


def _absolute(path: Path | str) -> Path:
    return Path(path).expanduser().absolute()
