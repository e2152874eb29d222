import os
from pathlib import Path

import dask.array as da
import numpy as np
import psutil
import zarr
from samples import ome_zarr

import pulseseg
from pulseseg._dask.compute import watched_by
from pulseseg.cli.app import run
from pulseseg.io import _lazy as lazy


def test_two_workers_give_the_same_labels(client, field):
    image = da.from_array(field, (250, 700))
    for task in (pulseseg.objects, pulseseg.regions):
        np.testing.assert_array_equal(task(image).compute(), task(field))
    executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(executed) == 2 and all(executed.values())


def test_the_cluster_listens_on_loopback_alone(client):
    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_worker_killed_midway_changes_nothing(client, field):
    victim = psutil.Process(min(client.run(os.getpid).values()))
    passes = []

    def kill_in_the_second_pass(done, total):
        if done == 1:
            passes.append(total)
            if len(passes) == 2:
                victim.kill()

    with watched_by(kill_in_the_second_pass):
        labels = pulseseg.objects(da.from_array(field, (130, 500)))
    np.testing.assert_array_equal(labels.compute(), pulseseg.objects(field))
    assert passes[1] > 1 and victim.pid not in client.run(os.getpid).values()


def test_the_command_sends_small_files_whole_and_a_large_one_in_chunks(
    cluster, field, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)  # which the workers are not in
    monkeypatch.setattr(lazy, "_CHUNK_PIXELS", 2**18)
    Path("in").mkdir()
    Path("in/bad.tif").write_text("not an image")
    np.save("in/small.npy", field[400:, :500])
    ome_zarr(Path("in/large.zarr"), field, "yx", chunks=256)
    remote = f"--scheduler {cluster.scheduler_address}"
    for name, more in (("here", ""), ("whole", remote), ("parts", f"{remote} --chunked")):
        assert run(f"objects in -o {name} --table {name}.csv {more}".split()) == 1
        assert "2 files segmented, 1 failed" in capsys.readouterr().err
        assert Path(f"{name}.csv").read_text() == Path("here.csv").read_text()
        labels = zarr.open_array(f"{name}/large.ome.zarr/0")
        np.testing.assert_array_equal(labels, pulseseg.objects(field))
    assert any(name.startswith("pulseseg-chunk") for name in cluster.scheduler.task_prefixes)
