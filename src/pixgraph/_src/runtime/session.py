"""TensorFlow 1's way to run a graph."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from google.protobuf.message import Message

from pixgraph._src.core import composite, context, conversion, deadlines, dtypes, nest, shapes
from pixgraph._src.core.composite import RaggedTensor, SparseTensor
from pixgraph._src.core.graph import Graph, Operation, get_default_graph
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.pickling import Shared
from pixgraph._src.core.tensor import EagerTensor, SymbolicTensor
from pixgraph._src.ops.state.cell import cell_of
from pixgraph._src.proto.config_pb2 import ConfigProto, RunOptions
from pixgraph._src.proto.graph_pb2 import GraphDef
from pixgraph._src.runtime.environment import Environment
from pixgraph._src.runtime.explanation import Explanation, explain
from pixgraph._src.runtime.variables import GraphVariable

_REMEMBERED_PLANS = 256


class Session(Shared):
    """Runs parts of a graph, and holds the values of its variables. Threads may share one.

    `config` has no effect. Nodes that came from a file may read only in their model's folder, and
    touch only paths that are fed, unless `allow_file_io` is set. `backend` is as for `pg.function`.

    In a `with` block, the session and its graph are the defaults, and it is closed at the end.

    >>> tf = pg.compat.v1
    >>> with tf.Graph().as_default(), tf.Session() as session:
    ...     x = tf.placeholder(tf.float32, [None], name="x")
    ...     session.run({"total": tf.reduce_sum(x)}, {"x:0": [1, 2, 3]})
    {'total': np.float32(6.0)}
    """

    def __init__(
        self,
        target: str = "",
        graph: Graph | None = None,
        config: ConfigProto | None = None,
        *,
        allow_file_io: bool = False,
        backend: str | None = None,
    ) -> None:
        if isinstance(target, Graph) or not isinstance(graph, Graph | None):
            raise TypeError("Pass a Graph, as Session(graph=graph). import_graph_def fills one.")
        if target:
            raise NotImplementedError("A session runs in this process, and takes no target.")
        if config is not None and not isinstance(config, Message):
            raise TypeError(f"config must be a ConfigProto, got {type(config).__name__}.")
        self.graph = graph or get_default_graph()
        self._closed = False
        self._entered = contextlib.ExitStack()
        self._use(Environment(allow_file_io=allow_file_io, backend=backend))

    def _use(self, environment: Environment) -> None:
        self._environment = environment
        self._compile = functools.lru_cache(_REMEMBERED_PLANS)(environment.compile)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "Cannot pickle a Session. Write its graph and variables with saved_model.simple_save, "
            "and pickle what pg.load makes of that."
        )

    @property
    def graph_def(self) -> GraphDef:
        return self.graph.as_graph_def()

    def run(
        self,
        fetches: Any,
        feed_dict: Mapping[Any, Any] | None = None,
        options: RunOptions | None = None,
    ) -> Any:
        """Return `fetches` with an array in place of each tensor, and None for each node.

        `fetches` is a tensor, a node or a name, or lists, tuples and dicts of those. `feed_dict`
        gives values for any tensors, by object or by name; each is cast to its tensor's dtype.
        A tensor that was computed at once, outside any graph, gives the value that it has.
        `options` may set `timeout_in_ms`.
        """
        if options is not None and options.timeout_in_ms > 0:
            with deadlines.timeout(options.timeout_in_ms / 1000):
                return self.run(fetches, feed_dict)
        if self._closed:
            raise RuntimeError("This session is closed.")
        if not isinstance(feed_dict, Mapping | None):
            raise TypeError(
                f"feed_dict must map tensors to values, got {type(feed_dict).__name__}."
            )
        if any(isinstance(x, SparseTensor | RaggedTensor) for x in nest.leaves(fetches)):
            parts = self.run([_parts(x) for x in nest.leaves(fetches)], feed_dict)
            return nest.with_leaves(fetches, map(_rejoined, nest.leaves(fetches), parts))
        wanted = [
            x if isinstance(x, EagerTensor) else self.graph.as_graph_element(x)
            for x in nest.leaves(fetches)
        ]
        tensors = tuple(fetch for fetch in wanted if isinstance(fetch, SymbolicTensor))
        targets = tuple(fetch for fetch in wanted if isinstance(fetch, Operation))
        feeds = dict(self._feeds(feed_dict or {}))
        results = _hand_over(self._compile(tuple(feeds), tensors, targets)(*feeds.values()))

        def result(fetch: Any) -> Any:
            if isinstance(fetch, SymbolicTensor) and fetch.op.type == "VarHandleOp":
                # Scripts fetch "weights:0", which was the value before variables were resources.
                return EagerTensor(cell_of(np.asarray(next(results))).read()).numpy()
            if isinstance(fetch, SymbolicTensor):
                return next(results)
            return None if isinstance(fetch, Operation) else fetch.numpy()

        return nest.with_leaves(fetches, map(result, wanted))

    def explain(self, fetches: Any, feed_dict: Mapping[Any, Any] | None = None) -> Explanation:
        """Call `run`, and return which backend ran which nodes, in how long."""
        return explain(lambda: self.run(fetches, feed_dict))

    def _feeds(self, feed_dict: Mapping[Any, Any]) -> Iterator[tuple[SymbolicTensor, Array]]:
        for key, value in feed_dict.items():
            if isinstance(key, tuple):
                yield from self._feeds(dict(zip(key, value, strict=True)))
                continue
            if isinstance(key, SparseTensor | RaggedTensor):
                given = composite.split(_spec(key), value)
                yield from self._feeds(dict(zip(_parts(key), given, strict=True)))
                continue
            try:
                # What a variable gives when it is fetched is just one of its reads.
                tensor = self.graph.as_graph_element(
                    key.handle if isinstance(key, GraphVariable) else key
                )
            except (KeyError, ValueError) as error:
                raise TypeError(f"Cannot feed {key!r}. {error.args[0]}") from None
            if isinstance(tensor, Operation):
                raise TypeError(f"Cannot feed the node {tensor.name!r}. Try '{tensor.name}:0'.")
            yield tensor, _as_feed(tensor, value)

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Self]:
        """Make this the session of `Tensor.eval` and `Operation.run`, without closing it after."""
        with context.pushed(context.thread.sessions, self):
            yield self

    def close(self) -> None:
        self._closed = True
        self._compile.cache_clear()
        self._environment.resources.clear()

    def __enter__(self) -> Self:
        self._entered.enter_context(self.graph.as_default())
        return self._entered.enter_context(self.as_default())

    def __exit__(self, *_: object) -> None:
        self._entered.close()
        self.close()


class InteractiveSession(Session):
    """A session that is the default one until it is closed, with no `with` block."""

    def __init__(
        self,
        target: str = "",
        graph: Graph | None = None,
        config: ConfigProto | None = None,
        *,
        backend: str | None = None,
    ) -> None:
        super().__init__(target, graph, config, backend=backend)
        self._defaults: list[tuple[list[Any], object]] = [(context.thread.sessions, self)]
        if graph is not None:
            self._defaults.append((context.thread.graphs, graph))
        for stack, item in self._defaults:
            stack.append(item)

    def close(self) -> None:
        super().close()
        while self._defaults:
            stack, item = self._defaults.pop()
            stack.remove(item)


class OwnedSession(NamedTuple):
    """Stands for the session of a model or a predictor in its pickle, and comes back as one."""

    session: Session

    def __reduce__(self) -> tuple[Any, ...]:
        return _resume, (self.session.graph, self.session._environment)


def _resume(graph: Graph, environment: Environment) -> Session:
    session = Session(graph=graph, backend="reference")  # Whatever PIXGRAPH_BACKEND says here.
    session._use(environment)
    return session


def _spec(value: SparseTensor | RaggedTensor) -> composite.Spec:
    if isinstance(value, SparseTensor):
        return composite.SparseTensorSpec(None, value.dtype)
    return composite.RaggedTensorSpec(value.shape, value.dtype, value.ragged_rank)


def _parts(fetch: Any) -> Any:
    is_composite = isinstance(fetch, SparseTensor | RaggedTensor)
    return composite.split(_spec(fetch), fetch) if is_composite else fetch


def _rejoined(fetch: Any, parts: Any) -> Any:
    if isinstance(fetch, RaggedTensor):
        return composite.join(_spec(fetch), list(map(EagerTensor, parts)))
    return composite.SparseTensorValue(*parts) if isinstance(fetch, SparseTensor) else parts


def _as_feed(tensor: SymbolicTensor, value: Any) -> Array:
    if isinstance(value, SymbolicTensor) or value is None:
        raise TypeError(f"Cannot feed {value!r} to {tensor.name!r}: a feed must have a value.")
    if tensor.op.type == "VarHandleOp":
        raise TypeError(
            f"Cannot feed the resource variable {tensor.name!r}. Assign it instead, or make it "
            "with use_resource=False."
        )
    try:
        if tensor.dtype in (dtypes.string, dtypes.unknown):
            array, say = conversion.read(value)
            natural = conversion.natural_dtype(array.dtype, say)
            array = conversion.coerce(
                array, say, natural if tensor.dtype is dtypes.unknown else tensor.dtype
            )
        else:
            array = np.asarray(value, dtypes.to_numpy(tensor.dtype))
    except (TypeError, ValueError, OverflowError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"Cannot feed {tensor.name!r}, of {tensor.dtype.name}: {error}") from None
    if not shapes.compatible(tensor._known.shape, array.shape):
        raise ValueError(
            f"Cannot feed shape {array.shape} to {tensor.name!r}, of shape {tensor.shape}."
        )
    view = array.view()
    view.flags.writeable = False
    return view


def _hand_over(results: Sequence[Array]) -> Iterator[Any]:
    """Yield results that are the caller's own: contiguous, and sharing memory with nothing."""
    owners = set()
    for result in results:
        owner = id(result if result.base is None else result.base)
        # What is read-only is a constant or a feed.
        own = result.flags.writeable and result.flags.c_contiguous and owner not in owners
        owners.add(owner)
        yield result[()] if result.ndim == 0 else result if own else result.copy()
