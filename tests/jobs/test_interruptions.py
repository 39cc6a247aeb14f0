"""Kills, Ctrl-C and a full disk never leave something that looks complete, and lose no finished work."""

import itertools
import json
import random
import signal
import subprocess
import sys
import time

import psutil
import pytest
import toy_job
from toy_job import toy

from eecsql import InputError, open_results


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def trace(tmp_path):
    (tmp_path / "trace").mkdir()
    return tmp_path / "trace"


def start(out, **options):
    command = [sys.executable, toy_job.__file__, out, json.dumps(options, default=str)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "started\n"
    return process


def wait_for_shards(trace, count):
    deadline = time.monotonic() + 120
    while len(list(trace.iterdir())) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_job_killed_at_20_random_moments_resumes_each_time(tmp_path):
    expected, moments = toy(), random.Random(0)
    for attempt in range(20):
        out = tmp_path / f"out{attempt}"
        process = start(out, pause=0.02)
        time.sleep(moments.uniform(0, 0.5))
        process.kill()
        process.communicate()
        assert (open_results(out) if out.exists() else toy(out=out)) == expected


def test_a_kill_at_each_step_of_an_overwrite_leaves_the_old_results_or_the_new(tmp_path):
    old, new, seen = toy(shards=2), toy(seed=1, shards=2), set()
    for step in itertools.count(1):
        out = tmp_path / f"out{step}"
        toy(shards=2, out=out)
        (out / "notes.txt").write_text("mine")
        process = start(out, seed=1, shards=2, overwrite=True, die_at=step)
        process.communicate()
        found = open_results(out)
        assert found in (old, new)
        assert (out / "notes.txt").read_text() == "mine"
        seen.add(found.settings["seed"])
        assert toy(seed=1, shards=2, out=out, overwrite=True) == new
        assert not out.with_name(f"{out.name}.partial").exists()
        if process.returncode == 0:
            break
    assert seen == {0, 1}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_leaves_no_workers_and_repeats_no_finished_shard(out, trace, stop, caplog):
    process = start(out, shards=200, pause=0.1, trace=trace, workers=2)
    wait_for_shards(trace, 12)
    workers = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(stop)
    process.communicate(timeout=120)  # returns only once every worker has let go of the pipes
    assert len(workers) >= 2
    with pytest.raises(InputError, match="has not finished"):
        open_results(out)
    expected = toy(shards=200)
    caplog.clear()
    assert toy(shards=200, out=out, trace=trace) == expected
    assert len(list(trace.glob("0-*"))) == 1
    assert "Resuming" in caplog.text
    assert "shard 3 has doubts" in caplog.text


@pytest.mark.parametrize("change", ["seed", "inputs", "version", "damage"])
def test_only_sound_shards_of_the_same_job_are_reused(out, trace, change, monkeypatch):
    start(out, trace=trace, fatal=5).communicate()
    options = {"seed": {"seed": 1}, "inputs": {"shards": 13}}.get(change, {})
    if change == "version":
        monkeypatch.setattr("eecsql.__version__", "0.0")
    if change == "damage":
        next(out.parent.rglob("map*-0.draws.parquet")).write_bytes(b"PAR1")
    assert toy(out=out, trace=trace, **options) == toy(**options)
    assert len(list(trace.glob("0-*"))) == 2


@pytest.mark.parametrize("largest_file", [2_000, 20_000], ids=["in a shard", "in the merge"])
def test_a_full_disk_harms_nothing(out, largest_file):
    toy(out=out)
    _, errors = start(out, seed=1, overwrite=True, largest_file=largest_file).communicate()
    assert errors.splitlines()[-1].startswith("OSError")
    assert open_results(out) == toy()
    assert toy(seed=1, out=out, overwrite=True) == toy(seed=1)
