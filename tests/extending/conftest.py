import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from pixgraph._src.cli.main import app


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:  # Plugins, and what they import.
        if str(tmp_path) in (getattr(sys.modules[name], "__file__", None) or ""):
            del sys.modules[name]


@pytest.fixture
def pixgraph():
    def call(*arguments, exits=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return result.output

    return call


@pytest.fixture
def generate(pixgraph):
    """From the text of an OpList and of overrides to the module, or to the error."""

    def call(ops, *overrides, exits=0):
        files = [f"overrides_{index}.pbtxt" for index in range(len(overrides))]
        for file, text in zip(["ops.pbtxt", *files], [ops, *overrides], strict=True):
            Path(file).write_text(text, "utf-8")
        flags = "--overrides", ",".join(files), "--out", "made.py"
        output = pixgraph("opgen", "ops.pbtxt", *flags, exits=exits)
        if exits:
            assert not Path("made.py").exists()
            return output
        return SimpleNamespace(**runpy.run_path("made.py"), output=output)

    return call
