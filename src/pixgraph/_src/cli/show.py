"""`pixgraph show`."""

from __future__ import annotations

import json
import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

import typer

from pixgraph._src.batch.choosing import choose_signature, has_default, open_model
from pixgraph._src.batch.plugins import load_plugins
from pixgraph._src.cli.options import Checkpoint, ModelPath, Plugins, Tags, split_tags
from pixgraph._src.cli.output import errors_as_messages, print_lines, visible
from pixgraph._src.core import shapes
from pixgraph._src.core.graph import Operation
from pixgraph._src.models.loading import Model
from pixgraph._src.survey import drawing, report
from pixgraph._src.survey.report import Record

_FORMATS = {
    "saved_model": "a SavedModel",
    "meta_graph": "a MetaGraph",
    "graph_def": "a GraphDef",
    "checkpoint": "a checkpoint, with no graph",
}
_MOST_ROWS = 30
_WIDTH = 100


def show(
    model: ModelPath,
    tags: Tags = None,
    checkpoint: Checkpoint = None,
    plugins: Plugins = None,
    everything: Annotated[bool, typer.Option("--all", help="Do not shorten long lists.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print it all as JSON.")] = False,
    dot: Annotated[bool, typer.Option("--dot", help="Draw the graph, for Graphviz.")] = False,
    depth: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="With --dot: the levels of scope to show."),
    ] = None,
    signature: Annotated[
        str | None, typer.Option(metavar="KEY", help="With --dot: which signature to draw.")
    ] = None,
) -> None:
    """List a model's signatures, variables and ops, and say what will run. Nothing is run."""
    with errors_as_messages():
        if dot and as_json:
            raise ValueError("Pass --json or --dot, and not both.")
        if not dot and (depth or signature):
            raise ValueError("--depth and --signature go with --dot.")
        load_plugins(plugins)
        lines: Iterable[str]
        if dot:
            lines = drawing.draw(_drawn(open_model(model, split_tags(tags)), signature), depth)
        elif as_json:
            lines = [json.dumps(report.describe(model, split_tags(tags), checkpoint), indent=2)]
        else:
            record = report.describe(model, split_tags(tags), checkpoint)
            lines = map(visible, _text(record, None if everything else _MOST_ROWS))
        print_lines(list(lines))  # All or nothing.


def _drawn(model: Model, key: str | None) -> Sequence[Operation]:
    """A signature, where one stands out, has none of the nodes that save and train."""
    if key is None and not has_default(model):
        return model.graph.get_operations()
    signature = choose_signature(model, key)
    return list(dict.fromkeys([*(x.op for x in signature.inputs), *signature._subgraph.nodes]))


def _text(record: Record, most: int | None) -> Iterator[str]:
    yield f"{record['path']} is {_FORMATS[record['format']]}."
    yield from _variables(record.get("variables", []), None)
    for graph in record["graphs"]:
        if graph["tags"]:
            yield from ("", f"Tags: {','.join(graph['tags'])}")
        if graph["written_by"]:
            yield f"Written by TensorFlow {graph['written_by']}"
        if graph["checkpoint"]:
            yield f"Checkpoint: {graph['checkpoint']}"
        for key, signature in graph["signatures"].items():
            yield from ("", f"Signature {key}: {_verdict(signature)}")
            rows = [
                [side[:-1], name, *_type(port), port["name"]]
                for side in ("inputs", "outputs")
                for name, port in signature[side].items()
            ]
            yield from _table(rows, None)
        if not graph["signatures"]:
            yield from _endpoints(graph, most)
        yield from _variables(graph["variables"], most)
        yield from _ops(graph)


def _verdict(record: Record) -> str:
    sentences = ["will run." if record["runs"] else "will not run.", *record["problems"]]
    for title, key in (("Missing ops", "missing_ops"), ("Ops that touch files", "file_ops")):
        sentences += [f"{title}: {', '.join(record[key])}."] if record[key] else []
    return " ".join(sentences)


def _endpoints(graph: Record, most: int | None) -> Iterator[str]:
    yield from ("", "There is no signature, so name tensors with --input and --output.")
    yield "Likely inputs:"
    yield from _table([[x["name"], *_type(x)] for x in graph["likely_inputs"]], most)
    yield "Likely outputs:"
    rows = [
        [x["name"], *_type(x), f"from {_some(x['inputs'])}", _verdict(x)]
        for x in graph["likely_outputs"]
    ]
    yield from _table(rows, most)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 4 else f"{len(names):,} inputs"


def _variables(variables: Sequence[Record], most: int | None) -> Iterator[str]:
    if variables:
        known = [x["shape"] for x in variables if None not in (x["shape"], *(x["shape"] or ()))]
        values = sum(map(math.prod, known))
        yield from ("", f"Variables: {len(variables):,}, holding {values:,} values")
        yield from _table([[x["name"], *_type(x)] for x in variables], most)


def _ops(graph: Record) -> Iterator[str]:
    ops = graph["ops"]
    yield from ("", f"Ops: {len(ops):,}, in {sum(ops.values()):,} nodes")
    yield from _wrapped(f"{name}({count})" for name, count in ops.items())
    if graph["missing_ops"]:
        yield "Of those, pixgraph lacks these. They matter only to a run that needs them:"
        yield from _wrapped(graph["missing_ops"])


def _wrapped(words: Iterable[str]) -> Iterator[str]:
    lines = textwrap.wrap(", ".join(map(visible, words)), _WIDTH - 2, break_long_words=False)
    return (f"  {line}" for line in lines)


def _type(tensor: Record) -> list[str]:
    kind = tensor.get("kind", "dense")
    dtype = tensor["dtype"] if kind == "dense" else f"{kind} {tensor['dtype']}"
    return [dtype, shapes.describe(shapes.as_shape(tensor["shape"]))]


def _table(rows: Sequence[Sequence[str]], most: int | None) -> Iterator[str]:
    shown = [list(map(visible, row)) for row in rows[:most]]
    widths = [min(_WIDTH, max(map(len, column))) for column in zip(*shown, strict=True)]
    for row in shown:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    if len(shown) < len(rows):
        yield f"  and {len(rows) - len(shown):,} more, which --all lists"
    elif not rows:
        yield "  none"
