"""`pg.run`."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pixgraph._src.batch.summary import Summary
from pixgraph._src.models.loading import Model, PathLike


def run(
    model: PathLike | Model,
    inputs: PathLike | Iterable[PathLike] | None,
    out: PathLike,
    *,
    files_from: PathLike | None = None,
    signature: str | None = None,
    input: str | None = None,
    outputs: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    example_key: str | None = None,
    resize: Sequence[int] | None = None,
    mean: float | Sequence[float] = (),
    scale: float | Sequence[float] = (),
    exif: bool = True,
    labels: PathLike | Sequence[str] | None = None,
    top: int | None = None,
    batch: int = 1,
    workers: int | None = None,
    cluster: str | None = None,
    timeout: float | None = None,
    resume: bool = False,
    overwrite: bool = False,
    preview: bool = False,
    tags: str | Sequence[str] | None = None,
    checkpoint: PathLike | None = None,
    allow_file_io: bool = False,
    backend: str | None = None,
    plugins: Iterable[PathLike] = (),
    progress: Callable[[dict[str, Any], Summary], object] | None = None,
) -> Summary:
    """Run a model on image files, and write the results in the folder `out`.

    This is `pixgraph run`, and each keyword is the flag of that name. An input that fails gets an
    error in its line, and the job goes on. A job that cannot start raises, and writes nothing.

    Parameters
    ----------
    model : its path, or what `pg.load` returned.
    inputs : a file, a folder or a pattern, or any number of them.
    settings : the values of the model's other inputs, by key. A `str` is read as `--set` reads it.
    resize : a height and a width.
    labels : a file with a class's name on each line, or those names.
    timeout : the most seconds for loading the model, and for each call of it.
    tags, checkpoint, allow_file_io, backend : as for `pg.load`, if `model` is a path.
    progress : is called with each new line and the summary so far, in the order of the inputs.
    """
    # These bring in Pillow, which `import pixgraph` does without.
    from pixgraph._src.batch.choosing import Request
    from pixgraph._src.batch.classes import read_labels
    from pixgraph._src.batch.job import Job, run_job
    from pixgraph._src.batch.preparing import Preparation
    from pixgraph._src.batch.recipe import Recipe, StoredModel

    for name, count in (("batch", batch), ("workers", workers), ("top", top)):
        if count is not None and operator.index(count) < 1:
            raise ValueError(f"{name} must be 1 or more, got {count}.")
    source: Model | StoredModel
    if not isinstance(model, Model):
        weights = None if checkpoint is None else _path(checkpoint)
        tags = [tags] if isinstance(tags, str) else tags
        source = StoredModel(_path(model), tags, weights, allow_file_io, backend)
    elif tags is not None or checkpoint is not None or allow_file_io or backend is not None:
        raise TypeError("Pass tags, checkpoint, allow_file_io and backend to pg.load instead.")
    else:
        source = model
    if isinstance(labels, str | os.PathLike):
        labels = read_labels(_path(labels))
    recipe = Recipe(
        source,
        Request(
            signature, input, [outputs] if isinstance(outputs, str) else outputs, settings or {}
        ),
        Preparation(exif, example_key, _size(resize), _numbers(mean), _numbers(scale)),
        list(_paths(plugins)),
        labels=None if labels is None else list(map(str, labels)),
        top=top and operator.index(top),
        batch=operator.index(batch),
        timeout=timeout,
    )
    job = Job(
        recipe=recipe,
        inputs=_paths(() if inputs is None else inputs),
        out=_path(out),
        files_from=None if files_from is None else _path(files_from),
        workers=workers,
        cluster=cluster,
        overwrite=overwrite,
        resume=resume,
        preview=preview,
    )
    return run_job(job, progress or (lambda *_: None))


def _path(path: PathLike) -> Path:
    return Path(os.fsdecode(path))


def _paths(paths: PathLike | Iterable[PathLike]) -> Iterable[Path]:
    return [_path(paths)] if isinstance(paths, str | bytes | os.PathLike) else map(_path, paths)


def _size(sides: Sequence[int] | None) -> tuple[int, int] | None:
    if sides is None:
        return None
    if np.shape(sides) != (2,) or min(sides) < 1:
        raise ValueError(f"resize must be a height and a width, got {sides!r}.")
    return operator.index(sides[0]), operator.index(sides[1])


def _numbers(values: float | Sequence[float]) -> list[float]:
    return [float(x) for x in np.ravel(values)]
