"""Photos, models and plugins for the tests of jobs."""

import sys
import textwrap
from pathlib import Path

import numpy as np
from builders import image_signature, meta_graph, save
from commands import photo

import pixgraph as pg

COMMAND = [sys.executable, "-m", "pixgraph", "run"]


def numbered_photos(count, folder="photos", sizes=((30, 40),)):
    """Each photo's first value is its number."""
    for number in range(count):
        shape = (*sizes[number % len(sizes)], 3)
        pixels = np.random.default_rng(number).integers(0, 256, shape, np.uint8)
        pixels[0, 0, 0] = number
        photo(f"{folder}/{number:03}.png", pixels)
    return folder


def contents(folder):
    """Return every file below a folder, hidden ones too."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def hooked_model(hook):
    """Return the arguments for a model that halves a photo, and runs `hook` on its `number`."""
    signature = image_signature(lambda x: {"half": pg.identity(x, "hook") // 2})
    meta = meta_graph({"only": signature})
    next(node for node in meta.graph_def.node if node.name == "hook").op = "Hook"
    Path("hook.py").write_text(
        "import os, signal, time\nfrom pathlib import Path\nimport pixgraph as pg\n"
        f"HERE = Path({str(Path.cwd())!r})\n"
        "@pg.register_kernel('Hook')\ndef hook(images):\n    number = images[0, 0, 0, 0]\n"
        f"{textwrap.indent(textwrap.dedent(hook), '    ')}\n    return images\n"
    )
    return [save(Path("model"), meta), "--plugin", "hook.py"]
