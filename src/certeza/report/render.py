"""Every page of a run, from its stored results."""

from contextlib import nullcontext
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from certeza.mcmc.machine import cores
from certeza.mcmc.workers import PROCESS_BYTES, meanwhile, room_for
from certeza.release.public import public_table
from certeza.report.bulletin.page import write_public
from certeza.report.technical.site import write_technical
from certeza.results.run import Run

# Their pages take about as long to write as a process takes to start.
REGIONS_PER_PROCESS = 400
# Each process holds all of the run's tables.
BYTES_PER_REGION = 200_000
# The time that `public/` takes, over that of the technical report.
PUBLIC_WORK = 0.45


def render(run: Run, folder: Path) -> None:
    """Write the technical report and, if the run passed its diagnostics, `public/`."""
    public, workers = public_table(run), _workers(run)
    technical = partial(write_technical, run, folder, public)
    # This process writes `public/`, and then as many pages as let all end together.
    given = min(1, workers * (1 + PUBLIC_WORK) / (workers + 1))
    shares = pairwise(np.linspace(0, given, workers + 1).tolist())
    with meanwhile([partial(technical, each) for each in shares]) if workers else nullcontext():
        if run.passed:
            write_public(run, folder / "public", public)
        if given < 1:
            technical((given, 1))


def _workers(run: Run) -> int:
    """How many other processes it pays to give the technical report to."""
    regions = run.estimates.filter(domain=run.config.domains.region or "")["code"].n_unique()
    if regions < REGIONS_PER_PROCESS:
        return 0
    size = PROCESS_BYTES + regions * BYTES_PER_REGION
    return room_for(min(regions // REGIONS_PER_PROCESS, cores() - 1), size)
