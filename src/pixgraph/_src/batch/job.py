"""A model, run on many image files, with the results in a folder."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import os
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from pixgraph._src.batch import resuming
from pixgraph._src.batch.inputs import WILDCARD, read_list
from pixgraph._src.batch.journal import INDEX, PREVIEW, Description, Journal, Line, encode
from pixgraph._src.batch.manifest import Manifest
from pixgraph._src.batch.processing import Processor
from pixgraph._src.batch.recipe import Recipe
from pixgraph._src.batch.summary import Summary
from pixgraph._src.batch.threads import on_threads
from pixgraph._src.core import deadlines
from pixgraph._src.storage.images import ignore_pillows_warnings, write_png

_MOST_SAMPLES = 100  # Of the inputs, in which to find one that the model takes.


@dataclass(frozen=True, kw_only=True)
class Job:
    recipe: Recipe
    inputs: Iterable[Path]
    out: Path
    files_from: Path | None = None
    workers: int | None = None
    cluster: str | None = None
    overwrite: bool = False
    resume: bool = False
    preview: bool = False


def run_job(job: Job, progress: Callable[[Line, Summary], object]) -> Summary:
    """All that can be checked beforehand is checked before anything is written."""
    if job.resume and job.overwrite:
        raise ValueError("--resume keeps earlier results and --overwrite replaces them. Pass one.")
    if job.workers and job.cluster not in (None, "local"):
        raise ValueError("A cluster has its own workers. Leave out --workers.")
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        ignore_pillows_warnings()
        with deadlines.timeout(job.recipe.timeout):
            processor, journal = Processor(job.recipe, job.out), Journal(job.out)
        manifest = stack.enter_context(contextlib.closing(Manifest()))
        _find_inputs(job, manifest)
        _check_folder(job, processor, manifest)
        identity = processor.start()
        processor.try_out(itertools.islice(manifest.to_do(), _MOST_SAMPLES))
        process = stack.enter_context(_workforce(job, processor, identity))

        stack.enter_context(journal.held())
        carried = None
        if job.resume and processor.results.earlier_results():
            resuming.take_over(job.out, identity, manifest)
            carried = itertools.chain(manifest.kept(), (line for _, line in manifest if line))
        processor.results.remove_unfinished()
        description = Description(
            identity,
            processor.results.names,
            here=os.path.relpath(Path.cwd(), job.out.resolve()),
            has_preview=job.preview or journal.has_preview(),
        )
        with journal.writing(description, carried) as index:
            fresh = process(manifest.to_do(), manifest.count - manifest.done)
            with contextlib.closing(fresh):
                summary = _record(job, manifest, fresh, index, progress)
        if job.preview:
            _draw_preview(job)
        return summary


def _find_inputs(job: Job, manifest: Manifest) -> None:
    arguments = itertools.chain(job.inputs, read_list(job.files_from) if job.files_from else ())
    if (first := next(arguments, None)) is None:
        named = f"{job.files_from} lists no inputs." if job.files_from else "There are no inputs."
        raise ValueError(f"{named} Name files, folders or patterns.")
    manifest.fill(itertools.chain([first], arguments))
    if not manifest.count:
        raise FileNotFoundError(f"There are no images in {first}.")
    if not any(os.access(item.path, os.F_OK) for item in manifest.to_do()):
        missing = next(manifest.to_do()).path
        problem = "matches no file" if WILDCARD.search(missing) else "does not exist"
        raise FileNotFoundError(f"{missing} {problem}.")


def _check_folder(job: Job, processor: Processor, manifest: Manifest) -> None:
    if job.out.exists() and not job.out.is_dir():
        raise NotADirectoryError(f"{job.out} is a file, and --out must name a folder.")
    writes_in = functools.lru_cache(processor.results.writes_in)
    for folder in (Path(item.path).parent for item in manifest.to_do()):
        if writes_in(folder):
            raise ValueError(f"The results would go among the inputs in {folder}. Change --out.")
    sheet = job.out / PREVIEW
    if job.preview and manifest.names_of(sheet):
        raise ValueError(f"The preview would replace the input {sheet}. Change --out.")
    if not (job.overwrite or job.resume) and (earlier := processor.results.earlier_results()):
        raise FileExistsError(
            f"{earlier} is there already. Pass --resume to go on, or --overwrite to replace it."
        )
    is_ours = job.overwrite or Journal(job.out).has_preview()
    if job.preview and sheet.exists() and not is_ours:
        raise FileExistsError(f"{sheet} is there already. Pass --overwrite to replace it.")


@contextlib.contextmanager
def _workforce(
    job: Job, processor: Processor, identity: dict[str, Any]
) -> Iterator[Callable[..., Generator[Line]]]:
    """Yield a function from inputs, and their count, to their lines."""
    if job.cluster is None:
        yield functools.partial(on_threads, processor, workers=job.workers)
        return
    from pixgraph._src.batch import cluster  # It needs Dask.

    station = cluster.Station(processor.portable_recipe(), job.out, identity)
    with cluster.connected(job.cluster, job.workers) as client:
        yield functools.partial(
            cluster.on_cluster, client, station, least_task=processor.chunk_size
        )


def _record(
    job: Job,
    manifest: Manifest,
    fresh: Iterator[Line],
    index: BinaryIO,
    progress: Callable[[Line, Summary], object],
) -> Summary:
    """Write each input's line, new or taken over, in order."""
    summary = Summary(job.out / INDEX, manifest.count, 0, 0, manifest.done, manifest.skipped, 0)
    start = time.perf_counter()
    index.writelines(manifest.kept())
    for item, earlier in manifest:
        line = json.loads(earlier) | {"input": item.path} if earlier else next(fresh)
        index.write(encode(line))
        if not earlier:
            index.flush()
            failed = "error" in line
            summary = replace(
                summary,
                ran=summary.ran + (not failed),
                failed=summary.failed + failed,
                seconds=time.perf_counter() - start,
            )
            progress(line, summary)
    return summary


def _draw_preview(job: Job) -> None:
    from pixgraph._src.batch import preview  # A job on one photo would notice its import.

    lines = list(itertools.islice(Journal(job.out).lines(), preview.MOST_ROWS))
    asked = job.recipe.preparation
    sheet = preview.contact_sheet(lines, job.out, upright=asked.upright, fed_size=asked.size)
    write_png(job.out / PREVIEW, sheet)
