"""Jobs on Dask. All of it listens on 127.0.0.1 alone."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from commands import AUGMENT, lines, model, run
from jobs import COMMAND, contents, hooked_model, numbered_photos

import pixgraph as pg

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster():
    """Its workers are threads, which start at once."""
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=2, processes=False, scheduler_kwargs=scheduler, **options
    ) as started:
        yield started


def test_a_cluster_writes_what_one_machine_does(cluster):
    arguments = AUGMENT, numbered_photos(9), "missing.png", "--batch=2"
    run(*arguments, out="here", exits=1)
    run(*arguments, "--cluster", cluster.scheduler_address, exits=1)
    assert contents("out") == contents("here")
    pg.run(pg.load(AUGMENT), arguments[1:3], "sent", cluster=cluster.scheduler_address)
    assert contents("sent") == contents("here")
    assert not any("pixgraph" in name for name in cluster.scheduler.worker_plugins)


def test_each_worker_loads_once_and_few_tasks_are_in_flight(cluster, monkeypatch):
    from pixgraph._src.batch import cluster as module, recipe

    loads, load, in_flight = [], recipe.open_model, []
    monkeypatch.setattr(recipe, "open_model", lambda *x, **y: loads.append(x) or load(*x, **y))
    monkeypatch.setattr(module, "_USUAL_TASK", 1)
    pg.run(
        model(),
        numbered_photos(60),
        "out",
        cluster=cluster.scheduler_address,
        progress=lambda *_: in_flight.append(len(cluster.scheduler.tasks)),
    )
    assert len(loads) == 1 + len(cluster.workers)
    assert 1 < max(in_flight) < 20


def test_tasks_of_a_stopped_job_write_no_more(cluster):
    exported, stopped = hooked_model("pass")[0], threading.Event()

    @pg.register_kernel("Hook")
    def hold_all_but_the_first(images):
        assert images[0, 0, 0, 0] == 0 or stopped.wait(30)
        return images

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pg.run(
            exported,
            numbered_photos(4),
            "out",
            cluster=cluster.scheduler_address,
            progress=interrupt,
        )
    stopped.set()
    for worker in cluster.workers.values():
        worker.executor.shutdown()
    assert [path.name for path in Path("out/half").iterdir()] == ["000.png.png"]


def test_a_lost_workers_files_run_again_and_a_deadly_one_fails():
    hook = """
        if number == 3 and not (HERE / "struck").exists():
            (HERE / "struck").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if number == 16 and os.environ.get("DEADLY"):
            os._exit(1)
    """
    arguments = [*hooked_model(hook), numbered_photos(20)]
    command = [*COMMAND, *arguments, "--out=out", "--cluster=local", "--workers=2"]
    ended = subprocess.run(
        command, env=os.environ | {"DEADLY": "1"}, capture_output=True, text=True
    )
    assert ended.returncode == 1
    assert Path("struck").exists()
    assert "19 ran, 1 failed" in ended.stderr
    assert "Traceback" not in ended.stderr
    assert "killed each worker" in lines()[16]["error"]
    run(*arguments, "--resume")
    run(*arguments, out="unbroken")
    assert contents("out") == contents("unbroken")


def test_a_local_cluster_listens_on_loopback_alone():
    import psutil

    from pixgraph._src.batch.cluster import connected

    with connected("local", 1):
        processes = [psutil.Process(), *psutil.Process().children()]
        sockets = [x for process in processes for x in process.net_connections()]
    assert {x.laddr.ip for x in sockets if x.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_without_dask_the_message_names_the_extra():
    script = "import sys; sys.modules['distributed'] = None; import pixgraph.__main__"
    arguments = ["run", model(), numbered_photos(1), "--out=out", "--cluster=local"]
    ended = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    assert (ended.returncode, Path("out").exists()) == (2, False)
    assert b"pixgraph[cluster]" in ended.stderr
