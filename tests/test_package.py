"""The package as a whole: its docstrings, and what importing it costs."""

import doctest
import importlib
import importlib.util
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pixgraph as pg

NEEDS = {".xla": "jax", ".jax": "jax", ".torch": "torch", ".cluster": "distributed"}
ABSENT = [part for part, library in NEEDS.items() if not importlib.util.find_spec(library)]
MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.walk_packages(pg.__path__, "pixgraph.")
    if module.name != "pixgraph.__main__" and not any(part in module.name for part in ABSENT)
]
DOCSTRINGS = [
    test for module in MODULES for test in doctest.DocTestFinder().find(module) if test.examples
]


@pytest.mark.parametrize("test", DOCSTRINGS, ids=lambda test: test.name)
def test_docstring(test):
    test.globs.update(pg=pg, np=np)
    assert doctest.DocTestRunner().run(test).failed == 0


def test_importing_does_no_work_that_may_never_be_needed():
    script = """if True:
        import sys, pixgraph
        from pixgraph._src.core.registry import OPS
        slow = "ml_dtypes", "PIL", "typer", "rich", "pixgraph._src.opgen.generated_other_ops"
        slow += "torch", "jax", "tensorflow", "dask", "cloudpickle"
        print([name for name in slow if name in sys.modules])
        print([op for op in OPS.values() if "interface" in vars(op)])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n[]\n"


def test_raw_ops_lists_what_it_has_not_imported_yet():
    script = "from pixgraph.raw_ops import *; print(AddV2.__name__, lrn.__name__)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "AddV2 lrn\n"
    assert {"AddV2", "lrn"} <= set(dir(pg.raw_ops))
    assert not hasattr(pg.raw_ops, "Homemade")


def test_the_package_is_typed():
    assert any(Path(folder, "py.typed").exists() for folder in pg.__path__)
