"""The ways to call a function of either library, and the comparison of what comes back."""

import operator

import ml_dtypes
import numpy as np

GLOBAL_SEED = 2024


def find(library, path):
    return operator.attrgetter(path)(library)


def call(library, path, args, as_tensor):
    """Return a function's results as a list. `args` is a tuple, or a dict of keywords."""

    def convert(x):
        if isinstance(x, np.dtype):
            return library.as_dtype(x)
        return as_tensor(x) if isinstance(x, np.ndarray) else x

    if isinstance(args, dict):
        results = find(library, path)(**{name: convert(x) for name, x in args.items()})
    else:
        results = find(library, path)(*map(convert, args))
    return list(results) if isinstance(results, tuple | list) else [results]


def eagerly(library, path, args):
    if "random" in path or "sample" in path:
        library.random.set_seed(GLOBAL_SEED)
    return [np.asarray(x.numpy()) for x in call(library, path, args, library.constant)]


def on_placeholders(shape_of, runner=None):
    """`runner` is another library, to run the GraphDef that the first one builds."""

    def run(library, path, args):
        v1, feeds = library.compat.v1, {}

        def placeholder(x):
            tensor = v1.placeholder(x.dtype, shape_of(x))
            feeds[tensor.name] = x
            return tensor

        with library.Graph().as_default() as graph:
            v1.set_random_seed(GLOBAL_SEED)
            outputs = call(library, path, args, placeholder)
        if runner:
            v1, written = runner.compat.v1, graph.as_graph_def(add_shapes=True).SerializeToString()
            with v1.Graph().as_default() as graph:
                v1.import_graph_def(v1.GraphDef.FromString(written), name="")
        with v1.Session(graph=graph) as session:
            results = list(map(np.asarray, session.run([x.name for x in outputs], feeds)))
        for tensor, result in zip(outputs, results, strict=True):
            assert tensor.shape.is_compatible_with(result.shape)
        return results

    return run


ROUTES = {
    "eager": eagerly,
    "known_ranks": on_placeholders(lambda x: [None] * x.ndim),
    "unknown_ranks": on_placeholders(lambda x: None),
}


def distance(got, want, in_float32=False):
    """Return the largest difference in rounding steps of the largest value, or of 1 at least.

    Unequal integers are infinitely far apart, unless they are truncated float32s. Those get one
    unit free.
    """
    differs = (got != want) & ((got == got) | (want == want))
    if not differs.any():
        return 0
    whole = want.dtype.kind in "iu"
    if whole and not in_float32:
        return np.inf
    step = 0 if whole else float(ml_dtypes.finfo(want.dtype).eps)
    step = max(step, 2.0**-23) if in_float32 else step
    got, want = got.astype(np.float64), want.astype(np.float64)
    step *= np.abs(want[np.isfinite(want)]).max(initial=1)
    return (np.abs(got[differs] - want[differs]).max() - whole) / step


def assert_same(results, expected, where, ulps=0, in_float32=False, exact_in=()):
    for got, want in zip(results, expected, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), where
        apart = distance(got, want, in_float32)
        assert apart <= (0 if want.dtype in exact_in else ulps), where


def described(args):
    def brief(x):
        return f"{x.dtype}{list(x.shape)}" if isinstance(x, np.ndarray) and x.size > 4 else repr(x)

    return ", ".join(map(brief, args.values() if isinstance(args, dict) else args))
