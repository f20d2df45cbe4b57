"""A sweep on a scheduler with two worker processes, through the loss of each kind of process."""

import os
from collections import Counter

import pandas as pd
from clusters import Cluster
from support import wait_until

SWEEP = ("geo-16", "--mode", "plain", "--seeds", "6", "--jobs", "3", "--out", "out")


def test_no_finished_run_is_lost_or_repeated(tmp_path):
    state = tmp_path / "state"
    with Cluster(tmp_path, os.environ | {"XDG_STATE_HOME": str(state)}) as cluster:

        def started(count):
            wait_until(lambda: len(cluster.events("start")) >= count, 120)
            return dict(cluster.events("start"))

        cluster.start("a", "b")
        client = cluster.sweep(*SWEEP)
        started(3)
        cluster.finish(1)
        workers = started(4)
        assert list((tmp_path / "out/runs").iterdir()), "three links at most, on both workers"
        assert set(workers.values()) == {"a", "b"}

        # Run 2 finishes while there is no client. Runs 3 and 4 go on.
        client.kill()
        client.wait()
        cluster.finish(2)
        wait_until(lambda: list(state.rglob("*.json")))
        client = cluster.sweep(*SWEEP)
        workers = started(5)
        assert [seed for seed, _ in cluster.events("start")][4:] == [5]

        cluster.workers[workers[3]].kill()
        cut_short = [seed for seed in (3, 4, 5) if workers[seed] == workers[3]]
        started(5 + len(cut_short))
        cluster.finish(3, 4, 5, 6)
        messages = client.communicate(timeout=120)[1]
        assert client.returncode == 0, messages
        assert sorted(seed for seed, _ in cluster.events("finish")) == [1, 2, 3, 4, 5, 6]
        starts = Counter(seed for seed, _ in cluster.events("start"))
        assert starts == Counter([1, 2, 3, 4, 5, 6, *cut_short])
        runs = pd.read_csv(tmp_path / "out/runs.csv")
        assert list(runs.goodput_bps) == [seed * 1e6 + 60 for seed in range(1, 7)]
        assert not list((state / "burette/sweeps").iterdir())

        client = cluster.sweep(*SWEEP, "--seeds", "7")
        started(7 + len(cut_short))
        cluster.scheduler.kill()
        messages = client.communicate(timeout=120)[1]
        assert (client.returncode, messages.splitlines()[-1][:21]) == (1, "The scheduler is gone")
        assert "Traceback" not in messages
