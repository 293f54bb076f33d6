"""Timeouts and Ctrl-C. No test measures time: each model would run for ever, or for minutes."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from builders import image_signature, meta_graph, save
from commands import lines, photo, run
from typer.testing import CliRunner

import pixgraph as pg
from pixgraph._src.cli.main import app
from pixgraph._src.core.registry import ops

v1 = pg.compat.v1
TimedOut = pg.errors.DeadlineExceededError
PATIENCE = 120  # Seconds, after which a process has plainly failed to stop.


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _listening_for_ctrl_c():
    """A shell's background job ignores the signal, and so would each process that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def doubled_until_one(x):
    """Never ends, if x is 0."""
    return pg.nest.flatten(pg.while_loop(lambda y: y < 1, lambda y: y * 2, [x]))[0]


def stuck_on_black():
    photo("photos/black.png", np.zeros((4, 4, 3), np.uint8))
    photo("photos/grey.png", np.full((4, 4, 3), 9, np.uint8))
    body = image_signature(lambda x: {"y": doubled_until_one(pg.cast(pg.reduce_max(x), "float"))})
    return save(Path("model"), meta_graph({"serving_default": body}))


@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_a_loop_times_out_and_the_function_works_after(backend):
    function = pg.function(doubled_until_one, backend=backend)
    function(np.float32(1))  # It is the run that should time out, and not the compiling.
    with pytest.raises(TimedOut, match=r"node .* timed out after 0.05 s"), pg.config.timeout(0.05):
        function(np.float32(0))
    assert function(np.float32(0.25)).numpy() == 1


def test_a_loop_with_no_steps_times_out():
    swapping = lambda *_: pg.constant(True), lambda x, y: (y, x)
    endless = pg.function(lambda x: pg.while_loop(*swapping, [x, x + 1]))
    with pytest.raises(TimedOut), pg.config.timeout(0.05):
        endless(np.float32(0))


def test_an_inner_timeout_does_not_lift_the_outer():
    with pytest.raises(TimedOut, match="05 s"), pg.config.timeout(0.05), pg.config.timeout(1e6):
        pg.function(doubled_until_one)(np.float32(0))


def test_run_options(session):
    x = v1.placeholder(pg.float32, [])
    y = doubled_until_one(x)
    with pytest.raises(TimedOut):
        session.run(y, {x: 0}, v1.RunOptions(timeout_in_ms=50))
    assert session.run(y, {x: 3}, options=v1.RunOptions()) == 3


@pytest.mark.parametrize("seconds", [0, -1, float("nan")])
def test_a_timeout_is_positive(seconds):
    with pytest.raises(ValueError, match="more than 0 seconds"), pg.config.timeout(seconds):
        pass


def minutes_of_filtering():
    image, weights = np.ones((1, 20_000, 1000, 1), "f"), np.ones((256, 256, 1, 1), "f")
    pg.nn.depthwise_conv2d(image, weights, [1, 1, 1, 1], "SAME")


def test_a_native_kernel_times_out():
    with pytest.raises(TimedOut), pg.config.timeout(0.01):
        minutes_of_filtering()


LONG = 10**5
ROW, STEPS, CELL = (np.ones(shape, "f") for shape in [(1, 1, LONG, 1), (LONG, 1, 1), (1, 1)])
WIDE = {"ksize": ROW.shape, "strides": [1] * 4, "padding": "SAME"}
LSTM = STEPS, CELL, CELL, np.ones((2, 4), "f"), *[CELL[0]] * 3, np.ones(4, "f")
LONG_LOOPS = {
    "MaxPool": lambda op: op(ROW, **WIDE),
    "AvgPoolGrad": lambda op: op(ROW.shape, ROW, **WIDE),
    "FractionalMaxPool": lambda op: op(ROW, pooling_ratio=[1, 1, LONG, 1]),
    "LRN": lambda op: op(ROW.mT, depth_radius=LONG),
    "BlockLSTMGrad": lambda op: op(LONG, *LSTM, *[STEPS] * 9, use_peephole=False),
    "DrawBoundingBoxes": lambda op: op(ROW, ROW[0].repeat(4, 2)),
    "EuclideanDistanceTransform": lambda op: op.kernel(ROW, dtype=pg.float32),
    "ResizeArea": lambda op: op.kernel(ROW, [1, 1], align_corners=False),
}


@pytest.mark.parametrize("name", LONG_LOOPS)
def test_a_portable_kernel_times_out(name):
    with pytest.raises(TimedOut), pg.config.timeout(0.02):
        LONG_LOOPS[name](getattr(ops, name))


def test_ctrl_c_stops_a_native_kernel():
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        minutes_of_filtering()


def test_a_job_goes_on_past_an_image_that_times_out():
    run(stuck_on_black(), "photos", "--timeout", "1", exits=1)
    black, grey = lines()
    assert "timed out after 1 s" in black["error"]
    assert grey["outputs"] == {"y": 9}


def test_a_timeout_around_a_job_stops_it_and_blames_no_image():
    model = stuck_on_black()
    with pytest.raises(TimedOut), pg.config.timeout(0.3):
        pg.run(model, "photos", "out")
    assert "error" not in "".join(x.read_text() for x in Path("out").glob("results.jsonl"))


def test_ctrl_c_stops_the_threads_of_a_job():
    def interrupt(*_):
        raise KeyboardInterrupt

    model = stuck_on_black()
    with pytest.raises(KeyboardInterrupt):
        pg.run(model, ["photos/grey.png", "photos/black.png"], "out", workers=2, progress=interrupt)
    assert not [x for x in threading.enumerate() if x.name.startswith("pixgraph")]


@pytest.mark.parametrize(
    "command",
    [
        "bench model photos/black.png",
        "convert model frozen.pb --to frozen --check photos/black.png",
        "run model photos/black.png black --out out --top 1",
        "saved_model_cli run --dir model --tag_set serve --signature_def serving_default "
        "--input_exprs images=[[[[0,0,0]]]]",
    ],
    ids=lambda command: command.split()[0],
)
def test_each_command_that_runs_a_model_has_the_flag(command):
    stuck_on_black()
    for name in "ab":
        photo(f"black/{name}.png", np.zeros((4, 4, 3), np.uint8))
    result = CliRunner().invoke(app, [*command.split(), "--timeout", "0.2"])
    assert result.exit_code == (1 if "saved_model_cli" in command else 2)
    assert "timed out after 0.2 s" in result.output


@contextlib.contextmanager
def stuck_command(*flags, waiting="time.sleep(1e4)"):
    meta = meta_graph({"only": image_signature(lambda x: {"y": pg.identity(x)})})
    meta.graph_def.node[-1].op = "Sleep"
    Path("sleep.py").write_text(
        "import time, pixgraph as pg\n@pg.register_kernel('Sleep')\n"
        f"def sleep(x):\n    open('asleep', 'w')\n    {waiting}\n"
    )
    arguments = [save(Path("model"), meta), photo("a.png"), "--plugin", "sleep.py", "--out", "out"]
    command = [sys.executable, "-m", "pixgraph", "run", *arguments, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_command_ends_though_an_op_cannot_stop():
    with stuck_command("--timeout", "1") as timed:
        assert "a.png: timed out after 1 s" in timed.communicate(timeout=PATIENCE)[1]
    assert timed.returncode == 2


def test_the_command_ends_though_an_op_holds_the_gil():
    with stuck_command("--timeout", "1", waiting="sum(range(10**15))") as timed:
        assert "Timeout" in timed.communicate(timeout=PATIENCE)[1]
    assert timed.returncode == 1


def test_ctrl_c_ends_the_command_though_an_op_cannot_stop():
    with stuck_command() as process:
        while process.poll() is None and not Path("asleep").exists():
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 130
