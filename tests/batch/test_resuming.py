"""A job that is killed and resumed leaves what an unbroken one does."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from commands import PIXELS, equal, lines, model, photo, run, stored
from jobs import COMMAND, contents, hooked_model, numbered_photos
from recordings import DATA

import pixgraph as pg


def test_a_killed_job_goes_on_where_it_was():
    hook = """
        if str(number) == os.environ.get("KILL_AT"):
            while len((HERE / "out/results.jsonl.part").read_text().splitlines()) < number:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGKILL)
    """
    arguments = [*hooked_model(hook), numbered_photos(30), "--workers=3", "--resume"]
    for number in ("7", "19"):
        ended = subprocess.run(
            [*COMMAND, *arguments, "--out=out"], env=os.environ | {"KILL_AT": number}
        )
        assert ended.returncode == -signal.SIGKILL
    first = Path("out/half/000.png.png").stat()
    assert "11 ran, 0 failed, 19 done earlier" in run(*arguments)
    assert Path("out/half/000.png.png").stat().st_ino == first.st_ino
    run(*arguments, out="unbroken")
    assert contents("out") == contents("unbroken")


# Each fork dies ahead of one more change to the disk, until one gets through.
_KILLED_AT_EACH_STEP = """
import itertools, os, shutil, sys
import pixgraph as pg
pg.run("model", "photos", "not/killed", preview=True)
for step in itertools.count():
    if os.path.exists("the/start"):
        shutil.copytree("the/start", f"killed/{step}")
    if not os.fork():
        steps = itertools.count()
        def die(event, arguments):
            is_change = event in ("os.rename", "os.remove") or arguments[1:2] == ("x",)
            if is_change and next(steps) == step:
                os._exit(9)
        sys.addaudithook(die)
        pg.run("model", "photos", f"killed/{step}", preview=True, **{sys.argv[1]: True})
        os._exit(0)
    if os.wait()[1] != 9 << 8:
        break
"""


@pytest.mark.parametrize("before", ["nothing", "half a job", "another job"])
def test_a_kill_at_any_point(before):
    numbered_photos(2)
    if before == "another job":
        run(model(lambda x: {"same": x // 2}), "photos", out="the/start")
    model()
    if before == "half a job":
        run("model", "photos", out="the/start")
        text = Path("the/start/results.jsonl").read_text()
        Path("the/start/results.jsonl").rename("the/start/results.jsonl.part").write_text(text[:-9])
    mode = "overwrite" if before == "another job" else "resume"
    subprocess.run([sys.executable, "-c", _KILLED_AT_EACH_STEP, mode], check=True)
    folders, refused = list(Path("killed").iterdir()), 0
    for folder in folders:
        try:
            pg.run("model", "photos", folder, preview=True, resume=True)
        except ValueError:  # It died before the folder became its own.
            refused += 1
        else:
            assert contents(folder) == contents("not/killed")
    assert len(folders) - refused > 10
    assert bool(refused) == (before == "another job")


def test_only_what_is_new_failed_or_lost_runs_again():
    Path(numbered_photos(4), "001.png").write_bytes(b"spoilt")
    run(model(), "photos", exits=1)
    numbered_photos(5)
    Path("out/same/003.png.png").unlink()
    shutil.move("model", "moved")
    assert "3 ran, 0 failed, 2 done earlier" in run("moved", "photos", "--resume", "--batch=2")
    assert "0 ran, 0 failed, 5 done earlier" in run("moved", "photos", "--resume")
    run("moved", "photos", out="unbroken")
    assert contents("out") == contents("unbroken")


def test_a_name_that_changes_hands_gets_the_right_pixels():
    run(model(), photo("two/a.png", PIXELS // 2))
    run("model", photo("one/a.png"), "two", "--resume")
    equal([stored(line) for line in lines()], [PIXELS, PIXELS // 2])


def test_results_of_inputs_that_are_gone_are_kept():
    run(model(), photo("one/a.png"))
    run("model", photo("b.png"), "--resume")
    assert [line["input"] for line in lines()] == ["one/a.png", "b.png"]
    before = contents("out")
    assert "one/a.png" in run("model", photo("two/a.png", PIXELS // 2), "--resume", exits=2)
    assert contents("out") == before


@pytest.mark.parametrize(
    "flag", ["--resize=9x9", "--mean=1", "--scale=1", "--no-exif", "--top=1", "--output=mean"]
)
def test_other_options_are_refused(flag):
    run(
        model(lambda x: {"mean": pg.reduce_mean(x, [1, 2]), "x": x}, dtype=pg.float32),
        photo("a.png"),
    )
    before = contents("out")
    output = run("model", "a.png", flag, "--resume", exits=2)
    assert flag.partition("=")[0].replace("no-", "") in output
    assert contents("out") == before


def test_other_weights_are_another_model():
    scale = pg.Variable(1.0)
    scaled = pg.function(lambda x: x * scale, [pg.TensorSpec([None, None, None, 3])])
    pg.save("model", scaled)
    loaded = pg.load("model")
    pg.run("model", photo("a.png"), "out")
    assert pg.run(loaded, "a.png", "out", resume=True).resumed == 1
    loaded.variables[0].assign(2)
    with pytest.raises(ValueError, match="another model"):
        pg.run(loaded, "a.png", "out", resume=True)


def test_a_folder_that_does_not_say_what_wrote_it_is_refused():
    run(model(), photo("a.png"))
    Path("out/.pixgraph-job.json").unlink()
    assert "which model" in run("model", "a.png", "--resume", exits=2)
    assert "Pass one" in run("model", "a.png", "--resume", "--overwrite", exits=2)


def test_two_jobs_do_not_share_a_folder():
    said = []
    pg.run(
        model(),
        photo("a.png"),
        "out",
        progress=lambda *_: said.append(run("model", "a.png", "--resume", exits=2)),
    )
    assert "Another job" in said[0]


def test_a_folder_that_this_release_wrote_resumes():
    shutil.copytree(DATA / "written/0.1/job", ".", dirs_exist_ok=True)
    exported, options = DATA / "written/0.1/model", {"resize": (10, 14), "resume": True}
    summary = pg.run(exported, "photos", "out", **options)
    assert (summary.resumed, summary.ran) == (1, 1)


def test_a_path_means_what_it_meant_where_the_job_ran(monkeypatch):
    exported = model(lambda x: {"first": x[:, 0, 0, 0]}).absolute()
    for day in (1, 2):
        photo(f"day{day}/photos/a.png", PIXELS * 0 + day)
        with monkeypatch.context() as patch:
            patch.chdir(f"day{day}")
            assert "1 ran" in run(exported, "photos", "--resume", out="../out")
    assert "0 ran, 0 failed, 2 done" in run(exported, "day1", "day2", "--resume")
    assert [line["outputs"]["first"] for line in lines()] == [1, 2]


def test_a_job_with_no_result_yet_takes_other_options():
    run(model(shape=(1, 8, 8, 3)), photo("a.png"), exits=1)
    assert "1 ran" in run("model", "a.png", "--resize=8x8", "--resume")


def test_a_plugin_that_has_changed_is_not_passed_off_as_loaded():
    run(*(arguments := hooked_model("pass")), photo("a.png"))
    hooked_model("images = images * 0")
    assert "has changed" in run(*arguments, "a.png", out="other", exits=2)
