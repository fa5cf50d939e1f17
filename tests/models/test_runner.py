"""Blocks give the same digits wherever they are fitted."""

import os
import pickle
import signal
import tempfile
from contextlib import nullcontext
from functools import partial

import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster
from polars.testing import assert_frame_equal

from certeza.errors import CertezaError, InputError
from certeza.mcmc import cluster, workers
from certeza.models.domain.plan import plan_models
from certeza.models.model import Plan
from certeza.models.runner import fit_plans
from certeza.prepare.loading import prepare
from tests.made_up import TOPICS, configure, direct, random_survey


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return configure(random_survey(3), tmp_path_factory.mktemp("survey"), **TOPICS)


@pytest.fixture(scope="module")
def plan(config):
    return plan_models(prepare(config), direct(config), config, {"survey": "unhashed"})


@pytest.fixture(scope="module")
def fit(config, plan, tmp_path_factory):
    def fit(dask=None):
        draws = {}
        plans = [(Plan([plan.models[at]]), draws.__setitem__) for at in (0, -1)]
        return fit_plans(plans, config.sampler, tmp_path_factory.mktemp("scratch"), dask), draws

    return fit


@pytest.fixture(scope="module")
def in_threads(fit):
    return fit()


@pytest.fixture(scope="module")
def loopback():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, memory_limit=0, **local) as started:
        yield started


def assert_same(found, expected):
    for fits, other in zip(found[0], expected[0], strict=True):
        assert list(fits.tables) == list(other.tables)
        for name, table in fits.tables.items():
            assert_frame_equal(table, other.tables[name], check_exact=True)
    assert len(found[1]) == 2
    for model, groups in found[1].items():
        assert groups["posterior"].identical(expected[1][model]["posterior"])


@pytest.mark.parametrize("early", [True, False])
def test_processes_give_the_digits_of_threads(fit, in_threads, monkeypatch, early):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(workers, "MANY_TASKS", 3 if early else 2)
    with workers.started_early() if early else nullcontext():
        assert_same(fit(), in_threads)


def test_a_cluster_gives_the_digits_of_threads(fit, in_threads, loopback):
    assert_same(fit(loopback.scheduler_address), in_threads)
    assert any("_on_worker" in str(each) for each in loopback.scheduler.transition_log)


def test_a_worker_with_other_software_is_refused(fit, loopback, monkeypatch):
    other = cluster._software() | {"numpy": "1.0"}
    monkeypatch.setattr(cluster, "_software", lambda: other)
    with pytest.raises(InputError, match="another version of numpy"):
        fit(loopback.scheduler_address)


def test_what_goes_to_a_cluster_holds_no_rows(plan, tmp_path):
    def sizes(plan):
        return [len(pickle.dumps(model.blocks)) for model in plan.models if model.portable]

    longer = configure(pl.concat([random_survey(3)] * 5), tmp_path, **TOPICS)
    longer = plan_models(prepare(longer), direct(longer), longer, {"survey": "unhashed"})
    assert len(sizes(plan)) == len(plan.models)
    assert (np.array(sizes(longer)) <= 1.01 * np.array(sizes(plan))).all()


def test_workers_leave_no_temporary_folder(fit, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with workers.started_early():
        fit()
    assert not list(tmp_path.iterdir())


def test_the_first_queue_starts_before_the_second_is_read(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 1)
    started = []
    short = [partial(started.append, at) for at in range(50)]
    with workers.on_this_machine([partial(started.append, "long")], short) as (_, of_short):
        list(of_short)
    assert "long" in started[:10]


def test_a_process_that_dies_is_reported(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    with workers.started_early():
        with workers.on_this_machine([os.getpid]) as [results]:
            [worker] = results
        assert worker != os.getpid()
        with (
            pytest.raises(CertezaError, match="memory to spare"),
            workers.on_this_machine([partial(os.kill, worker, signal.SIGKILL)]) as [results],
        ):
            list(results)
