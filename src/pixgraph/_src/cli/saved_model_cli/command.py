"""`pixgraph saved_model_cli`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import typer

from pixgraph._src.batch.plugins import load_plugins
from pixgraph._src.cli import watchdog
from pixgraph._src.cli.options import BACKEND_HELP, TIMEOUT_HELP
from pixgraph._src.cli.output import errors_as_messages, print_lines
from pixgraph._src.cli.saved_model_cli import listing, running
from pixgraph._src.core import deadlines
from pixgraph._src.models import loading
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef, SignatureDef

_REQUIRED = {"show": ["dir"], "run": ["dir", "tag_set", "signature_def"], "scan": ["dir"]}
_TEXT_FLAGS = {
    "dir": "The SavedModel's folder.",
    "tag_set": "The tags of one MetaGraph, with commas between them.",
    "signature_def": "The key of one signature.",
    "inputs": "run: arrays in files, as 'a=f.npy;b=g.npz[name]'.",
    "input_exprs": "run: Python literals, as 'a=[[1, 2]];b=3'.",
    "input_examples": """run: lists of Examples, as 'a=[{"feature": [1.0]}]'.""",
    "outdir": "run: a folder in which to save each output as KEY.npy.",
    "backend": f"run: {BACKEND_HELP}",
    "op_denylist": "scan: the ops to look for, with commas between them.",
    "worker": argparse.SUPPRESS,
}
_SWITCHES = {
    "all": "show: every signature, the ops and the functions.",
    "list_ops": "show: the ops of the MetaGraph too.",
    "overwrite": "run: replace files in --outdir.",
    "allow_pickle": "run: let --inputs hold pickles, which can run any code.",
    "allow_file_io": "run: let the model read and write any file.",
    **dict.fromkeys(["tf_debug", "init_tpu", "use_tfrt"], argparse.SUPPRESS),
}
_UNSUPPORTED = ("worker", "tf_debug", "init_tpu", "use_tfrt")
_DENYLIST = "WriteFile,ReadFile,PrintV2"


def saved_model_cli(context: typer.Context) -> None:
    """TensorFlow's tool of this name: show, run or scan, with its flags and its layout."""
    parser = _parser()
    flags, unknown = parser.parse_known_args(context.args)
    missing = [name for name in _REQUIRED[flags.command] if getattr(flags, name) is None]
    if missing and not unknown:
        parser.error(f"{flags.command} needs --{', --'.join(missing)}.")
    watchdog.expect(flags.timeout)
    with errors_as_messages(status=1, tags_flag="--tag_set"), deadlines.timeout(flags.timeout):
        if unknown:
            raise ValueError(f"{unknown[0]} is not a flag of saved_model_cli. See --help.")
        if refused := [name for name in _UNSUPPORTED if getattr(flags, name)]:
            raise ValueError(f"--{refused[0]} needs TensorFlow's own runtime.")
        load_plugins(flags.plugin)
        print_lines({"show": _show, "run": _run, "scan": _scan}[flags.command](flags))


def _parser() -> argparse.ArgumentParser:
    """As in the original, any flag may stand anywhere, and --noX undoes --X."""
    parser = argparse.ArgumentParser(
        "pixgraph saved_model_cli", description=saved_model_cli.__doc__
    )
    parser.add_argument("command", choices=list(_REQUIRED))
    for name, text in _TEXT_FLAGS.items():
        parser.add_argument(f"--{name}", metavar="TEXT", help=text)
    for name, text in _SWITCHES.items():
        parser.add_argument(f"--{name}", action="store_true", help=text)
        parser.add_argument(f"--no{name}", dest=name, action="store_false", help=argparse.SUPPRESS)
    plugin = "Python that registers ops. Repeatable."
    parser.add_argument("--plugin", action="append", type=Path, metavar="FILE.py", help=plugin)
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help=TIMEOUT_HELP)
    # The spelling that pixgraph's messages give.
    parser.add_argument("--allow-file-io", action="store_true", help=argparse.SUPPRESS)
    return parser


def _show(flags: argparse.Namespace) -> Iterator[str]:
    file = loading.locate(flags.dir)
    if flags.all:
        yield from listing.everything(file.meta_graphs)
    elif flags.tag_set is None:
        if flags.list_ops:
            yield "--list_ops must be paired with a tag-set or with --all."
        yield from listing.tag_sets(file.meta_graphs)
    else:
        meta_graph = file.choose(_split(flags.tag_set))
        if flags.list_ops:
            yield listing.ops(meta_graph)
        if flags.signature_def is None:
            yield from listing.signature_keys(meta_graph)
        else:
            yield from listing.signature(_signature(meta_graph, flags.signature_def))


def _scan(flags: argparse.Namespace) -> Iterator[str]:
    file = loading.locate(flags.dir)
    for meta_graph in [file.choose(_split(flags.tag_set))] if flags.tag_set else file.meta_graphs:
        yield listing.denied_ops(meta_graph, set(_split(flags.op_denylist or _DENYLIST)))


def _run(flags: argparse.Namespace) -> Iterator[str]:
    sources = flags.inputs or "", flags.input_exprs or "", flags.input_examples or ""
    if not any(sources):
        raise ValueError("run needs one or more of --inputs, --input_exprs and --input_examples.")
    inputs = running.read_inputs(*sources, allow_pickle=flags.allow_pickle)
    file = loading.locate(flags.dir)
    meta_graph = file.choose(_split(flags.tag_set))
    definition = _signature(meta_graph, flags.signature_def)
    paths = running.output_paths(Path(flags.outdir), definition.outputs) if flags.outdir else {}
    if not flags.overwrite and (earlier := [path for path in paths.values() if path.exists()]):
        raise FileExistsError(f"{earlier[0]} is there already. Pass --overwrite to replace it.")
    model = loading.Model(
        file, meta_graph, allow_file_io=flags.allow_file_io, backend=flags.backend
    )
    yield from running.run(model, definition, inputs, paths)


def _split(names: str) -> list[str]:
    return [name for part in names.split(",") if (name := part.strip())]


def _signature(meta_graph: MetaGraphDef, key: str) -> SignatureDef:
    if key not in meta_graph.signature_def:
        keys = ", ".join(sorted(meta_graph.signature_def)) or "(it has none)"
        raise ValueError(f"There is no signature {key!r}. Choose with --signature_def: {keys}")
    return meta_graph.signature_def[key]
