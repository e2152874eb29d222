import os

import dask.array as da
import numpy as np
import psutil

import pulseseg
from pulseseg.tiled.running import watched_by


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

    def kill_in_the_fourth_pass(done, total):
        if done == 1:
            passes.append(total)
            if len(passes) == 4:
                victim.kill()

    with watched_by(kill_in_the_fourth_pass):
        labels = pulseseg.objects(da.from_array(field, (130, 500)))
    np.testing.assert_array_equal(labels.compute(), pulseseg.objects(field))
    assert passes[3] > 1 and victim.pid not in client.run(os.getpid).values()
