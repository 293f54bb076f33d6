"""The recorded models with a few fields changed: loaded, called, shown and converted.

An input picks a model and a use with its first two bytes. Each further eight are one change. A
change picks among the kinds of field and not among all fields, so that rare ones get their share.
"""

from __future__ import annotations

import contextlib
import functools
import random
import re
import shutil
import struct
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import builders
import numpy as np
import recordings
from bad_input import deep_graphs
from commands import photo
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from typer.testing import CliRunner

import pixgraph as pg
from pixgraph._src.cli.main import app
from pixgraph._src.core import composite, deadlines, dtypes, nest
from pixgraph._src.models.files import Format, find_model
from pixgraph._src.models.objects import RestoredObject
from pixgraph._src.models.restored_functions import RestoredFunction, _Slot
from pixgraph._src.storage.messages import message_bytes

COVERED = [f"pixgraph._src.{x}" for x in ("models", "compiler", "survey")]

_FOLDER = recordings.DATA / "models"
_SLOW = ("keras2_preprocessing", "slim_inception", "ssd_detector", "train_adam", "train_momentum")
_NAMES = sorted(x.name for x in _FOLDER.iterdir() if x.name not in _SLOW)
_BUILT = {  # In these, most changes hit a loop or a call.
    "frames": lambda: deep_graphs.nested_frames(2),
    "conditions": lambda: deep_graphs.nested_conditions(2),
    "recursion": deep_graphs.recursive_sum,
    "doubling": lambda: deep_graphs.doubling_calls(2),
    "counting": builders.counting_frames,
    "list": builders.filling_while,
}
_NAMES += [*_BUILT] * 3
_CHANGE = struct.Struct("<HHHH")
_NUMBERS = [0, 1, 2, 3, 7, 20, 21, 99, 101, 999, -1, -2, 2**16, 2**31 - 1, 2**40, 2**63 - 1]
_ENDINGS = ["^{}", "{}:1", "{}:99", "{}:x:0", "{}\x1b[2J", "Ref{}", "", "0", "99999999999"]
# What Python says, and pixgraph would not.
_RAW = re.compile(r"index out of range|object (is not|has no)|zip\(\)|to unpack|recursion dep|\x1b")

_Place = tuple[Any, ...]  # Names of fields, indices and keys, from the root.


class _Model:
    def __init__(self, name: str) -> None:
        self.folder = Path(name)
        if name in _BUILT:
            graph_def = _BUILT[name]()
            pg.io.write_graph(graph_def, name, "graph.pb", as_text=False)
            runs = [{"feeds": {f"{graph_def.node[0].name}:0": 3}, "fetches": ["y:0"]}]
            self.case: Any = {"format": "graph_def", "model": "graph.pb", "runs": runs}
        else:
            self.case = recordings.model_case(name)
            shutil.copytree(_FOLDER / name, name, dirs_exist_ok=True)
        file = find_model(self.folder / self.case["model"])
        self.path, self.message = file.path, file.saved_model or file.meta_graphs[0]
        if file.format is Format.GRAPH_DEF:
            self.message = self.message.graph_def
        found = defaultdict(list)
        for kind, place in _places(self.message, ()):
            found[kind].append(place)
        # Most of what can go wrong is in the edges.
        self.kinds = [*found.values(), *[found["pixgraph.NodeDef.input"]] * 8]
        self.kinds += [found["pixgraph.NodeDef.op"]] * 4

    def write(self, changes: bytes) -> None:
        changed = type(self.message)()
        changed.CopyFrom(self.message)
        for kind, first, second, how in _CHANGE.iter_unpack(changes):
            places = self.kinds[kind % len(self.kinds)]
            near = first + second % 25 - 12  # Likely of the same function, and so to be there.
            other = _at(self.message, places[(near if second >> 14 else second) % len(places)])
            with contextlib.suppress(LookupError, ValueError):  # Gone, or too large for the field.
                _change(changed, places[first % len(places)], other, how)
        self.path.write_bytes(message_bytes(changed))


_model = functools.cache(_Model)


def _places(message: Message, place: _Place) -> Iterator[tuple[str, _Place]]:
    for field, value in message.ListFields():
        if field.message_type and field.message_type.GetOptions().map_entry:
            items = [((field.name, key), value[key]) for key in sorted(value)]
        elif isinstance(value, Message | str | bytes | int | float):
            items = [((field.name,), value)]
        else:
            items = [((field.name, at), x) for at, x in enumerate(value[:5000])]
        for steps, item in items:
            yield field.full_name, (*place, *steps)
            if isinstance(item, Message):
                yield from _places(item, (*place, *steps))
    for field in message.DESCRIPTOR.fields:  # A zero is not stored, and so is not listed above.
        is_number = field.cpp_type in (FieldDescriptor.CPPTYPE_INT32, FieldDescriptor.CPPTYPE_ENUM)
        if is_number and not field.containing_oneof and getattr(message, field.name) == 0:
            yield field.full_name, (*place, field.name)


def _at(holder: Any, place: _Place) -> Any:
    for step in place:
        holder = getattr(holder, step) if isinstance(holder, Message) else holder[step]
    return holder


def _change(root: Message, place: _Place, other: Any, how: int) -> None:
    """Remove or double a value, or replace it by `other`, which the field has somewhere else."""
    holder, last, old = _at(root, place[:-1]), place[-1], _at(root, place)
    how, action = divmod(how, 6)
    if action == 0:
        holder.ClearField(last) if isinstance(holder, Message) else holder.__delitem__(last)
    elif action == 1 and hasattr(holder, "append"):
        holder.append(other if how % 2 else old)
    elif isinstance(old, Message):
        old.Clear() if action == 2 else old.CopyFrom(other)
    else:
        new = other if action > 3 else _odd(old, how)
        setattr(holder, last, new) if isinstance(holder, Message) else holder.__setitem__(last, new)


def _odd(old: Any, how: int) -> Any:
    if isinstance(old, str):
        return _ENDINGS[how % len(_ENDINGS)].format(old)
    if isinstance(old, bytes):
        at = how % (len(old) or 1)
        return old[:at] + b"\xff" + old[at + 1 :] if how % 2 else old[:at]
    return not old if isinstance(old, bool) else _NUMBERS[how % len(_NUMBERS)]


def _require_own_words(said: str) -> None:
    assert not _RAW.search(said), said


@contextlib.contextmanager
def _going_on() -> Iterator[None]:
    """One part of a model that is refused leaves the others to try."""
    try:
        yield
    except pg.errors.OpError as error:
        _require_own_words(str(error))


def _example(spec: Any) -> Any:
    if not isinstance(spec, pg.TensorSpec):
        return composite.join(spec, [_empty(part) for part in composite.parts_of(spec)])
    sizes = [min(2 if x is None else x, 64) for x in (spec.shape or ())][:5]
    return np.full(sizes, b"" if spec.dtype is pg.string else 0, dtypes.to_numpy(spec.dtype))


def _empty(part: pg.TensorSpec) -> pg.Tensor:
    sizes = [1] if part.name == "row_splits" else [min(x or 0, 4) for x in part.shape or [0]]
    return pg.zeros(sizes, part.dtype)


def _call_signatures(model: _Model, **options: Any) -> None:
    for signature in pg.load(model.path, model.case.get("tags"), **options).signatures.values():
        with _going_on():
            specs = signature.structured_input_signature[1]
            signature(**{key: _example(spec) for key, spec in specs.items()})


def _call_on_tape(model: _Model) -> None:
    with pg.GradientTape():
        _call_signatures(model)


def _visit_objects(model: _Model) -> None:
    root = pg.load(model.path, model.case.get("tags"))
    with _going_on():
        root.variables  # noqa: B018
    for index in range(len(root._objects._stored.nodes)) if root._objects else ():
        with _going_on():
            found = root._objects[index]
            if isinstance(found, RestoredObject) and "__call__" in dir(found):
                found = root._objects.callable_at(index)
            for trace in found._traces if isinstance(found, RestoredFunction) else ():
                args, kwargs = nest.map_leaves(
                    lambda x: _example(x.spec) if isinstance(x, _Slot) else x, trace.arguments
                )
                found(*args, **kwargs)


def _run_session(model: _Model, **options: Any) -> None:
    v1, case = pg.compat.v1, model.case
    with pg.Graph().as_default(), v1.Session(**options) as session:
        if case["format"] == "saved_model":
            v1.saved_model.loader.load(session, case["tags"], model.path.parent)
        elif case["format"] == "graph_def":
            v1.import_graph_def(find_model(model.path).meta_graphs[0].graph_def, name="")
        elif saver := v1.train.import_meta_graph(model.path):
            saver.restore(session, model.folder / case["checkpoint"])
        for run in case["runs"][:2]:
            wanted = [*case.get("init", []), *run["fetches"], *run.get("targets", [])]
            try:
                wanted = list(map(session.graph.as_graph_element, wanted))
            except KeyError:  # As in TensorFlow, for a name that the caller gives.
                return
            session.run(wanted, run["feeds"])


def _cli(*words: str) -> Callable[[_Model], None]:
    def use(model: _Model) -> None:
        shutil.rmtree("out", ignore_errors=True)
        Path("out").mkdir()
        arguments = [word.format(model.path) for word in words]
        output = CliRunner().invoke(app, arguments, catch_exceptions=False).output
        _require_own_words(output)

    return use


_USES = [
    _call_signatures,
    functools.partial(_call_signatures, backend="reference"),
    _call_on_tape,
    *[_visit_objects] * 2,
    *[_run_session] * 2,
    functools.partial(_run_session, backend="reference"),
    *(_cli("show", "{}", flag) for flag in ("--all", "--dot")),
    *(
        _cli("convert", "{}", "out/new", "--to", x)
        for x in ("saved_model", "frozen", "onnx", "npz")
    ),
    _cli("run", "{}", "photo.png", "--out", "out/new", "--workers", "1"),
    _cli("saved_model_cli", "show", "--dir", "{}", "--all"),
]


def seeds() -> list[bytes]:
    rng = random.Random(0)
    return [
        bytes([model, use]) + rng.randbytes(_CHANGE.size)
        for model in range(len(_NAMES))
        for use in rng.sample(range(len(_USES)), 4)
    ]


def run(data: bytes) -> None:
    if len(data) < 2 + _CHANGE.size:
        return
    if not Path("photo.png").exists():
        photo("photo.png")
    model, count = _model(_NAMES[data[0] % len(_NAMES)]), min((len(data) - 2) // _CHANGE.size, 6)
    model.write(data[2 : 2 + count * _CHANGE.size])
    with (
        warnings.catch_warnings(action="ignore"),
        _going_on(),
        deadlines.timeout(0.1 if model.folder.name in _BUILT else 2),
    ):
        _USES[data[1] % len(_USES)](model)
