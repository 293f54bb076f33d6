"""Record what TensorFlow's saved_model_cli prints, writes and exits with. Needs tensorflow-cpu."""

import json
import multiprocessing
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.tools import saved_model_cli

DATA = Path(__file__).resolve().parent.parent / "tests" / "data"
FOLDER = DATA / "saved_model_cli"

OWN = "--dir DATA/saved_model_cli/model"
TAGGED = "--dir DATA/saved_model_cli/tagged"
SCALE = f"run {OWN} --tag_set serve --signature_def scale"
SHOWN = "tf2_object_graph keras3_unet tags_text sparse_signature ragged_signature example_jpeg"
COMMANDS = [
    *(f"show --dir DATA/models/{name}/model --all" for name in SHOWN.split()),
    f"show {OWN} --all",
    f"show {TAGGED} --all",
    f"show {TAGGED}",
    f"show {TAGGED} --list_ops",
    f"show {TAGGED} --tag_set gpu,serve",
    f"show {TAGGED} --tag_set 'serve, gpu' --list_ops --signature_def twice",
    f"{OWN} show --noall --tag_set=serve --signature_def=scale",
    f"show {TAGGED} --tag_set gpu",
    f"show {TAGGED} --tag_set ''",
    f"show {OWN} --tag_set serve --signature_def other",
    "show --dir nowhere",
    "show",
    f"show {OWN} --unknown",
    f"scan {TAGGED}",
    f"scan {OWN} --op_denylist PrintV2,WriteFile",
    f"scan {TAGGED} --tag_set serve,gpu --op_denylist 'Mul, Sub'",
    f"scan {TAGGED} --op_denylist Sub",
    f"scan {TAGGED} --op_denylist ''",
    f"{SCALE} --input_exprs 'x=[[1, 2], [3, 4.5]];by=2'",
    f"{SCALE} --inputs 'x=x.npy;by=two.npz[by]' --outdir out/deep",
    f"{SCALE} --inputs 'x=one.npz;by=x.npy[ignored];' --input_exprs by=-1",
    f"{SCALE} --inputs x=pickled.npy --input_exprs by=1 --allow_pickle",
    f"{SCALE} --inputs x=pickled.npy --input_exprs by=1",
    f"{SCALE} --inputs x=two.npz --input_exprs by=1",
    f"{SCALE} --inputs 'x=two.npz[other]' --input_exprs by=1",
    f"{SCALE} --inputs x.npy",
    f"{SCALE} --inputs x=nowhere.npy",
    f"{SCALE} --input_exprs 'x=np.ones((1, 2));by=1'",
    f"{SCALE} --input_exprs 'x=[[1, 2]];by=1;other=1'",
    f"{SCALE} --input_exprs 'x=[[1, 2]]'",
    f"{SCALE} --input_exprs 'x=[1, 2];by=1'",
    f"{SCALE} --input_exprs 'x=[[1, 2]];by=1' --outdir earlier",
    f"{SCALE} --input_exprs 'x=[[1, 2]];by=1' --outdir earlier --overwrite",
    SCALE,
    f"run {OWN} --input_exprs by=1",
    f"run {OWN} --tag_set serve --signature_def parse --outdir out --input_exprs records=1 "
    """--input_examples 'records=[{"size": [1.5, 2], "id": [7], "name": ["a=é"]}, """
    """{"size": [0.0, 1.0], "id": [8], "name": [b"b"]}]'""",
    f"""run {OWN} --tag_set serve --signature_def parse --input_examples 'records=[{{"id": 1}}]'""",
    f"run {TAGGED} --tag_set serve,gpu --signature_def twice --input_exprs x=3",
    "run --dir DATA/models/tf2_object_graph/model --tag_set serve --signature_def describe "
    "--input_exprs 'ids=[0, 2]'",
]


class Functions(tf.Module):
    @tf.function(input_signature=[tf.TensorSpec([None, 2]), tf.TensorSpec([])])
    def scale(self, x, by):
        tf.print(by)
        return {"total": tf.reduce_sum(x * by), "scaled": x * by}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def parse(self, records):
        kinds = {"size": ([2], tf.float32), "id": ([], tf.int64), "name": ([], tf.string)}
        return tf.io.parse_example(
            records, {k: tf.io.FixedLenFeature(*x) for k, x in kinds.items()}
        )

    @tf.function
    def read_if(self, wanted, path):
        return tf.cond(wanted, lambda: tf.io.read_file(path), lambda: path)

    @tf.function
    def __call__(self, x, training=False, *, mode="fast"):
        return tf.constant(0)


def save_models():
    module, spec = Functions(), tf.TensorSpec
    module.bare = module.read_if.get_concrete_function(spec([], tf.bool), spec([], tf.string))
    for x in [
        spec(None, tf.half),
        [spec([1]), "a", 2, [spec([2])]],
        (),
        {"a": spec([])},
        {"a": "text"},
        tf.SparseTensorSpec([None, 3]),
        tf.RaggedTensorSpec([None, None], tf.int32),
    ]:
        module.__call__.get_concrete_function(x, None if x == () else True)
    tf.saved_model.save(module, FOLDER / "model", {"scale": module.scale, "parse": module.parse})

    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, name="x")
        signatures = {"twice": v1.saved_model.predict_signature_def({"x": x}, {"y": x * 2})}
        builder = v1.saved_model.Builder(str(FOLDER / "tagged"))
        builder.add_meta_graph_and_variables(session, ["train"])
        builder.add_meta_graph(["serve", "gpu"], signatures)
        builder.save()


def save_inputs():
    x = np.arange(6.0).reshape(3, 2)
    (FOLDER / "inputs/earlier").mkdir(parents=True)
    np.save(FOLDER / "inputs/x.npy", x)
    np.save(FOLDER / "inputs/pickled.npy", x.astype(object))
    np.save(FOLDER / "inputs/earlier/scaled.npy", 0)
    np.savez(FOLDER / "inputs/one.npz", x)
    np.savez(FOLDER / "inputs/two.npz", x=x, by=3)


def call(command, folder, log):
    os.chdir(folder)
    os.dup2(log.fileno(), 1)
    sys.argv[1:] = [word.replace("DATA", str(DATA)) for word in shlex.split(command)]
    sys.exit(saved_model_cli.main())


def in_a_process(function, *arguments):
    """Flags can be parsed just once, and a fork spares importing TensorFlow each time."""
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    process.join()
    return process.exitcode


def record(command):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        shutil.copytree(FOLDER / "inputs", folder, dirs_exist_ok=True)
        status = in_a_process(call, command, folder, log)
        log.seek(0)
        files = {
            path.relative_to(folder).as_posix(): repr(np.load(path, allow_pickle=True).tolist())
            for path in sorted(Path(folder).glob("*/**/*.npy"))
        }
        return {"command": command, "status": status, "printed": log.read(), "files": files}


shutil.rmtree(FOLDER, ignore_errors=True)
save_inputs()
assert in_a_process(save_models) == 0
cases = ",\n".join(json.dumps(record(command)) for command in COMMANDS)
(FOLDER / "calls.json").write_text(
    f'{{"recorded_with": "{tf.__version__}", "calls": [\n{cases}\n]}}\n'
)
