"""Writes the demo's inputs, as an office would hold them."""

import json
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat

from certeza.demo import country
from certeza.demo.boundaries import boundaries
from certeza.demo.census import write_census
from certeza.demo.labels import described, fix_time, write_spss
from certeza.demo.panel import write_panel
from certeza.demo.sampling import draw_households

COLUMNS = [
    *("stratum", "psu", "household", "person", "weight", "region", "area", "sex", "age"),
    *("children", "income", "poverty_line", "extreme_line", "labour_status"),
]
SPSS_NO_ANSWER = {"income": 999999, "labour_status": 9}
STATA_NO_ANSWER = dict.fromkeys(SPSS_NO_ANSWER, "a")


def write_demo(folder: Path, seed: int = 1) -> Path:
    """Write every file and configuration. Returns that of the plain survey, of one round."""
    rng = np.random.default_rng(seed)
    psus = country.make_psus(rng)
    homes = country.make_households(psus, rng)
    people = country.make_people(homes, rng)
    sampled = draw_households(psus, homes, rng)
    sampled = sampled.with_columns(silent=rng.random(sampled.height) < 0.01)
    sample = people.join(sampled, on="household", maintain_order="left")
    unanswered = pl.lit(rng.random(sample.height) < 0.005) & (pl.col("age") >= country.WORKING_AGE)
    sample = sample.with_columns(
        income=pl.when(~pl.col("silent")).then("income"),
        labour_status=pl.when(~unanswered).then("labour_status"),
    ).select(COLUMNS)

    folder.mkdir(parents=True, exist_ok=True)
    _write_survey(sample, folder)
    country.census(people, rng).write_csv(folder / "areas.csv")
    country.true_values(people).write_csv(folder / "truth.csv")
    (folder / "regions.geojson").write_text(json.dumps(boundaries()), encoding="utf-8")
    write_panel(folder, psus, homes, people, rng)
    write_census(folder, psus, people, sampled["household"], rng)
    for config in files("certeza.demo").iterdir():
        if config.name.endswith(".toml"):
            (folder / config.name).write_bytes(config.read_bytes())
    return folder / "survey.toml"


def _write_survey(sample: pl.DataFrame, folder: Path) -> None:
    write_spss(sample, folder / "survey.sav", **SPSS_NO_ANSWER)
    tagged = [
        pl.Series(name, [tag if value is None else value for value in sample[name]], pl.Object)
        for name, tag in STATA_NO_ANSWER.items()
    ]
    pyreadstat.write_dta(
        sample.with_columns(tagged),
        folder / "survey.dta",
        missing_user_values={name: [tag] for name, tag in STATA_NO_ANSWER.items()},
        **described(sample, STATA_NO_ANSWER),
    )
    fix_time(folder / "survey.dta")
