"""A save that is killed, or that fills the disk, leaves the earlier state or the new one, whole."""

import itertools
import os
import resource
import sys

import numpy as np
import pytest

import pixgraph as pg
from pixgraph._src.storage import atomic

tf = pg.compat.v1
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")
FILE_EVENTS = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "ctypes.call_function")
FINISHED, KILLED, REFUSED, BROKE = range(4)


def save_checkpoint(folder, value, step=None):
    with tf.Graph().as_default(), tf.Session() as session:
        tf.Variable(tf.fill([2000 + value], value), name="w")
        session.run(tf.global_variables_initializer())
        saver = tf.train.Saver(max_to_keep=1)
        if state := tf.train.get_checkpoint_state(folder):
            saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
        saver.save(session, folder / "m", step)


def save_next_checkpoint(folder, value):
    save_checkpoint(folder, value, step=value)


def read_checkpoint(folder):
    latest = tf.train.latest_checkpoint(folder)
    with tf.Graph().as_default():
        tf.train.import_meta_graph(f"{latest}.meta")
    return pg.train.load_variable(latest, "w")


def save_model(folder, value):
    weights = pg.Variable(np.full(2000 + value, value))
    pg.save(folder / "model", pg.function(lambda: {"w": weights}), overwrite=True)


def read_model(folder):
    return pg.load(folder / "model").signatures["serving_default"]()["w"].numpy()


def outcome_in_a_child(prepare, save):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        prepare()
        save()
        os._exit(FINISHED)
    except pg.errors.ResourceExhaustedError:
        os._exit(REFUSED)
    finally:
        os._exit(BROKE)


def die_before_event(number):
    counter = itertools.count()

    def hook(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in FILE_EVENTS) and next(counter) == number:
            os._exit(KILLED)

    sys.addaudithook(hook)


WAYS = [
    (save_checkpoint, read_checkpoint),
    (save_next_checkpoint, read_checkpoint),
    (save_model, read_model),
]


@pytest.mark.parametrize(("save", "read"), WAYS)
def test_a_kill_before_each_change_to_a_file(tmp_path, save, read):
    seen = []
    for number in itertools.count():
        save(folder := tmp_path / str(number), 1)
        outcome = outcome_in_a_child(
            lambda n=number: die_before_event(n), lambda x=folder: save(x, 2)
        )
        assert outcome in (FINISHED, KILLED)
        values = read(folder)
        seen.append(values[0])
        assert values.tolist() == [values[0]] * (2000 + values[0])
        save(folder, 3)
        assert read(folder)[0] == 3
        if outcome == FINISHED:
            break
    assert seen == sorted(seen)
    assert seen.count(1) > 5
    assert seen.count(2) > 1


@pytest.mark.parametrize("limit", [0, 50, 500, 5000])
@pytest.mark.parametrize(("save", "read"), WAYS)
def test_no_room(tmp_path, save, read, limit):
    save(tmp_path, 1)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def shrink_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    assert outcome_in_a_child(shrink_the_disk, lambda: save(tmp_path, 2)) == REFUSED
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize(("save", "read"), WAYS)
def test_a_file_system_with_no_links_and_no_exchange(tmp_path, monkeypatch, save, read):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr("pathlib.Path.hardlink_to", refuse)
    monkeypatch.setattr(atomic, "_EXCHANGE", -1)
    for value in (1, 2):
        save(tmp_path, value)
    assert read(tmp_path)[0] == 2
    assert len(list(tmp_path.iterdir())) in (1, 4)
