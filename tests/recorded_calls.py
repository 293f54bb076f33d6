"""The calls of tf.contrib.image and Addons that were recorded, with what they returned."""

import numpy as np
import pytest
from recordings import DATA, load

import pixgraph as pg

MODULES = {"contrib": pg.contrib.image, "addons": pg.addons.image}
RECORDED = {
    library: load(DATA / f"functions/{library}.json", DATA / f"functions/{library}.npz")
    for library in MODULES
}
CASES = [
    pytest.param(library, case, id=f"{library}-{case['function']}-{number}")
    for library, recorded in RECORDED.items()
    for number, case in enumerate(recorded["cases"])
]


def revive(value, make_input=None):
    if isinstance(value, list):
        return [revive(item, make_input) for item in value]
    if isinstance(value, dict):
        return pg.as_dtype(value["type"])
    return make_input(value) if isinstance(value, np.ndarray) else value
