"""What is timed for each table of docs/benchmarks.md, and against what."""

import json
import os
import statistics
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import inputs
import notebook
import polars as pl
import poverty_map
import series
from distributed import LocalCluster
from timing import Cost, measure

from certeza.cache import cache_folder
from certeza.mcmc import toolchain
from certeza.mcmc.compiler import activated
from certeza.mcmc.machine import cores

HERE = Path(__file__).parent
ROOT = HERE.parent
CERTEZA = Path(sys.executable).with_name("certeza")
# Builds of Python differ in speed, so both sides of a ratio run on the same one.
OURS, SVY, SVY_SAE = (
    ROOT / ".venv/peers" / name / "bin/python" for name in ("certeza", "svy", "svy-sae")
)
ALL_DRAWN = "!document.querySelector('[data-chart]:not([data-drawn])')"
FITTING = "Fit and check the models"
COST = ["Time", "Processor time", "Memory"]


def seconds(value):
    return f"{value:.3g} s" if value >= 0.5 else f"{1000 * value:.3g} ms"


def cells(cost):
    memory = f"{cost.gigabytes:.2f} GB" if cost.gigabytes else ""
    return [seconds(cost.seconds), seconds(cost.cpu_seconds), memory]


def against(target, is_met):
    return target if is_met else f"{target}, **missed**"


def ratio(ours, theirs, target):
    return [seconds(theirs), f"{theirs / ours:.1f}", against(f"{target}", theirs >= target * ours)]


def limit(cost, most_seconds, gigabytes):
    is_met = cost.seconds <= most_seconds and cost.gigabytes <= gigabytes
    return against(f"{most_seconds} s, {gigabytes} GB", is_met)


def json_lines(*command):
    return map(json.loads, subprocess.check_output(list(map(str, command))).splitlines())


class Bench:
    """Each part yields its table's headings, and then its rows."""

    def __init__(self, options, work):
        self.options, self.work, self.numbers = options, work, count()
        self.data = options.shared.resolve() / "data"
        self.dominican = self.data / "dominican-2021"
        self.scripts = self.data.with_name("baseline")

    def new_path(self):
        return self.work / f"out{next(self.numbers)}"

    def new_folder(self):
        (folder := self.new_path()).mkdir()
        return folder

    def median(self, command, times):
        costs = [measure(command(), cwd=self.work) for _ in range(times)]
        return Cost(*map(statistics.median, zip(*costs, strict=True)))

    def run(self, *arguments, times=1, prefect=False, compared=False):
        def command():
            self.last_run = self.new_path()
            server = [] if prefect else ["--no-prefect"]
            program = OURS.with_name("certeza") if compared else CERTEZA
            return [program, "run", *arguments, *server, "--out", self.last_run]

        return self.median(command, times)

    def scaled(self, size):
        return round(size * self.options.scale)

    def baseline(self, *regions, times=1):
        home, script = toolchain.cmdstan(), self.scripts / "usual_way.py"
        # Its executables stay in this folder, as certeza's stay in the cache.
        arguments = [script, self.dominican / "encft_2021.dta", cache_folder() / "usual_way"]
        command = activated(home, ["env", f"CMDSTAN={home}", SVY, *arguments, *regions])
        return self.median(lambda: command, times)

    def job(self):
        yield ["Work", *COST, "The usual script", "Ratio", "Target"]
        config, repeats = self.dominican / "survey.toml", self.options.repeats
        self.baseline(1)  # Compiles its programs.
        usual, usual_region = self.baseline(), self.baseline(1, times=repeats)
        for work, arguments, prefect, theirs, target in [
            ("Dominican job, `--no-prefect`", [], False, usual, 12),
            ("With embedded Prefect", [], True, usual, 8),
            ("One region, `--no-prefect`", ["--region", 1], False, usual_region, 3),
        ]:
            cost = self.run(config, *arguments, times=repeats, prefect=prefect, compared=True)
            yield [work, *cells(cost), *ratio(cost.seconds, theirs.seconds, target)]

    def notebook(self):
        yield ["Call", "Rows", "certeza", "svy", "R `survey`", "Faster peer", "Ratio", "Target"]
        script = HERE / "notebook.py"
        for copies in (1, 10):
            frame, file = inputs.notebook_rows(self.dominican, copies), self.new_path()
            calls = [*notebook.IN_R]
            if copies == 1:
                frame = frame.with_columns(inputs.replicate_weights(frame, "psu", "weight"))
                calls.append(notebook.REPLICATED)
            frame.write_parquet(file)
            ours, svy, r = (
                {line["call"]: line for line in json_lines(python, script, side, file, *wanted)}
                for python, side, wanted in [
                    (OURS, "certeza", [*calls, "gini"]),
                    (SVY, "svy", calls),
                    (sys.executable, "r", notebook.IN_R if copies == 1 else []),
                ]
            )
            for call, own in ours.items():
                peers = [side[call] for side in (svy, r) if call in side]
                # svy centres its replicates differently, so the errors are not quite equal.
                assert not peers or abs(peers[0]["se"] / own["se"] - 1) < 0.01, call
                times = [seconds(s[call]["seconds"]) if call in s else "" for s in (ours, svy, r)]
                target = 3 if "regression" in call else 4 if call == notebook.REPLICATED else 10
                fastest = min((each["seconds"] for each in peers), default=None)
                compared = ratio(own["seconds"], fastest, target) if fastest else [""] * 3
                yield [call.capitalize(), f"{frame.height:,}", *times, *compared]

    def weighting(self):
        yield ["Side", "Time", "Processor time"]
        sides = {"certeza": "certeza", "uncalibrated": "certeza, without the raking"}
        for line in json_lines(sys.executable, HERE / "weighting.py", self.dominican, *sides):
            yield [sides[line["side"]], seconds(line["seconds"]), seconds(line["cpu_seconds"])]

    def large_job(self, work, config, most_seconds, gigabytes):
        """With Amdahl's law, in which every step but the fitting takes as long on more cores."""
        cost = self.run(config)
        fitting = json.loads((self.last_run / "manifest.json").read_text())["timings"][FITTING]
        serial = cost.seconds - fitting
        share = serial / (serial + cores() * fitting)
        implied = [seconds(serial + fitting * cores() / more) for more in (8, 32)]
        yield ["Work", *COST, "Target", "Outside fitting", "Serial share", "8 cores", "32 cores"]
        target = limit(cost, most_seconds, gigabytes)
        yield [work, *cells(cost), target, seconds(serial), f"{share:.0%}", *implied]

    def large(self):
        rows, regions = self.scaled(5_000_000), self.scaled(5000)
        config = inputs.synthetic(self.new_folder(), rows, regions)
        yield from self.large_job(f"{rows:,} rows, {regions:,} regions", config, 120, 4)

    def areas(self):
        config = inputs.small_areas(self.new_folder(), self.scaled(3000))
        yield from self.large_job(f"{self.scaled(3000):,} small areas", config, 60, 2)

    def series(self):
        quarters = self.scaled(40)
        yield from self.large_job(f"{quarters} quarters", self.quarters(quarters), 90, 2)

    def quarters(self, quarters):
        return series.write_series(self.new_folder(), quarters)

    def maps(self):
        yield ["Work", *COST, "svy-sae", "Ratio", "Target"]
        data, script = self.data / "austria-synthetic", self.scripts / "poverty_map.py"
        cost = self.run(
            poverty_map.write_austria(data, self.new_folder(), 10), times=3, compared=True
        )
        peer = measure([SVY_SAE, script, data, 10])
        yield ["Austria, 250,000 households", *cells(cost), *ratio(cost.seconds, peer.seconds, 10)]
        cost = self.run(poverty_map.write_dominican(self.dominican, self.new_folder()))
        yield ["Dominican municipalities, from census cells", *cells(cost), "", "", ""]

    def census(self):
        people, areas = self.scaled(10_000_000), self.scaled(2000)
        config = poverty_map.write_large(self.new_folder(), people, areas)
        yield from self.large_job(f"{people:,} people, {areas:,} areas", config, 180, 4)

    def growth(self):
        yield ["Ten times the", "From", "Time", "Memory", "Time grows by", "Memory grows by"]
        folder = self.new_folder
        for name, size, write in [
            ("Rows, in 20 regions", 200_000, lambda n: inputs.synthetic(folder(), n, 20)),
            ("Regions, on 200,000 rows", 20, lambda n: inputs.synthetic(folder(), 200_000, n)),
            ("Periods", 2, self.quarters),
            ("Census, in 40 areas", 200_000, lambda n: poverty_map.write_large(folder(), n, 40)),
        ]:
            small, large = (self.run(write(times * size)) for times in (1, 10))
            yield [
                name,
                f"{size:,}",
                f"{small.seconds:.3g} to {large.seconds:.3g} s",
                f"{small.gigabytes:.2f} to {large.gigabytes:.2f} GB",
                f"{large.seconds / small.seconds:.1f}",
                f"{large.gigabytes / small.gigabytes:.1f}",
            ]

    def start(self):
        yield ["Work", "Time", "Target"]
        clone, cache = self.new_path(), self.new_path()
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        empty = {"CERTEZA_CACHE": cache / "certeza", "PREFECT_HOME": cache / "prefect"}
        empty |= {"UV_NO_CACHE": "1", "PIP_NO_CACHE_DIR": "1"}
        spent = measure(["make", "demo"], cwd=clone, env=os.environ | empty).seconds
        work = "`make demo`, from a new clone and empty caches"
        yield [work, seconds(spent), against("120 s", spent <= 120)]

    def commands(self):
        yield ["Work", *COST]
        config, run, later, table = self.changed(), self.new_path(), self.new_path(), "rows.parquet"
        (rows := inputs.notebook_rows(self.dominican, 1)).write_parquet(self.work / table)
        survey = f"certeza.Survey(polars.read_parquet('{table}'), weight='weight', psu='psu')"
        areas = "by='municipality', areas=polars.read_csv('areas.csv'), population='people'"
        rows.group_by("municipality").agg(people=pl.sum("weight")).write_csv(
            self.work / "areas.csv"
        )
        for work, script in {
            "`import certeza` and a first mean": f"import polars; {survey}.mean('income')",
            "`Survey.from_config`": f"certeza.Survey.from_config('{config}')",
            "`Survey.fit`": f"import polars; {survey}.fit('poor', model='binomial', by='province')",
            "`Survey.fit_areas`": f"import polars; {survey}.fit_areas('poor', {areas})",
            "`certeza.run`": f"certeza.run('{config}', out='{run}', prefect=False)",
            "`certeza.load`, with a posterior": f"certeza.load('{run}').posteriors['income']",
        }.items():
            command = [sys.executable, "-c", f"import certeza; {script}"]
            yield [work, *cells(measure(command, cwd=self.work))]
        measure([CERTEZA, "run", self.changed('"_fep"', '"_feh"'), "--out", later, "--no-prefect"])
        rounds = [self.changed("encft-2021", f"round-{at}") for at in range(2)]
        weights = ["--bootstrap", 200, "--out", self.new_path().with_suffix(".parquet")]
        study = ["--synthetic", "informative", "--psus", 12, "--samples", 50, "--fits", 5]
        for work, arguments in {
            "`--help`": ["--help"],
            "`init`": ["init", self.dominican / "encft_2021.dta", "--out", self.new_path()],
            "`validate`": ["validate", config],
            "`weights`, with 200 replicates": ["weights", config, *weights],
            "`report`": ["report", run],
            "`verify`": ["verify", run],
            "`compare`": ["compare", run, later, "--out", self.new_path()],
            "`prune`": ["prune", run],
            "`batch` of two": ["batch", *rounds, "--out", self.new_path()],
            "`doctor`": ["doctor"],
            "`demo --no-prefect`": ["demo", "--no-prefect", "--out", self.new_path()],
            "`calibrate`, 50 surveys and 5 fits": ["calibrate", *study, "--out", self.new_path()],
        }.items():
            yield [work, *cells(measure([CERTEZA, *arguments], cwd=self.work))]
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=cores(), threads_per_worker=1, **local) as cluster:
            cost = self.run(config, "--dask", cluster.scheduler_address, times=3)
        yield ["`run --dask`, on a standing local cluster", seconds(cost.seconds), "", ""]

    def changed(self, old="", new="", **more):
        return inputs.dominican(self.new_folder(), self.dominican, old, new, **more)

    def surveys(self):
        def example(name, data):
            return [ROOT / "config" / f"{name}.toml", "--data", self.data / name / data]

        yield ["Survey", *COST]
        crossings = '["dam_ee", "sexo"], ["dam2", "sexo"], ["dam_ee", "mes"], ["dam_ee", "area_ee"]'
        replicates = '\n[design.replicates]\nmethod = "bootstrap"\nprefix = "rep"\n'
        for work, arguments in {
            "Paraguay": example("paraguay-2020", "ephc_2020_hogares.sav"),
            "Chile": example("chile-casen-2020", "casen_2020.zsav"),
            "Dominican, in 1,000 columns": [self.changed(widen=inputs.thousand_columns)],
            "Dominican, four crossings": [
                self.changed("[domains]", f"[domains]\nbreakdowns = [{crossings}]")
            ],
            "Dominican, 200 replicate weights": [
                self.changed(widen=inputs.replicate_weights, extra=replicates)
            ],
            "Dominican, 143 municipalities": [self.changed('"dam_ee"', '"dam2"')],
        }.items():
            yield [work, *cells(self.run(*arguments))]

    def pages(self):
        from tests.browser import chromium, visit

        yield ["Page", "Time"]
        self.run(self.dominican / "survey.toml")
        with chromium() as browser:
            for page in ("index.html", "regions/1.html", "public/index.html"):
                start = time.perf_counter()
                with visit(browser, self.last_run / page) as seen:
                    seen.page.wait_for_function(ALL_DRAWN, timeout=120_000)
                    yield [f"`{page}`", seconds(time.perf_counter() - start)]
