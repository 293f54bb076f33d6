"""Fuzz one of pixgraph's readers with atheris: `python fuzz/run.py checkpoints --seconds 60`.

Install it with `pip install --group fuzz`. A target is a file beside this one, which defines:

    seeds()     returns the inputs to start from, as bytes
    run(data)   hands one input to pixgraph
    COVERED     optional: the prefixes of the modules whose branches guide the search

`run` may write in the working folder, which is a scratch one. An input may be refused. Any
other exception is a finding: the first of each kind is printed and kept, and the search goes on.
An input that crashes, or passes the cap on time or memory, ends the search and is kept too.
atheris never frees the array that a comparison gives, so replay one that ran out of memory alone.
Options that are not listed here go to libFuzzer.
"""

from __future__ import annotations

import argparse
import dis
import gc
import hashlib
import importlib
import os
import sys
import traceback
import types
from collections.abc import Callable
from pathlib import Path

import atheris

HERE = Path(__file__).resolve().parent


def is_refusal(error: Exception) -> bool:
    """Tell an error that pixgraph chose to raise from one that got out of its hands."""
    from pixgraph import errors

    if isinstance(error, errors.InternalError | errors.UnknownError):
        return False
    if isinstance(error, errors.OpError):
        return True
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    return (
        isinstance(error, ValueError | TypeError | OSError | RuntimeError)
        and last.tb_frame.f_globals.get("__name__", "").startswith("pixgraph")
        and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    )


def keeping_findings(run: Callable[[bytes], object], folder: Path) -> Callable[[bytes], None]:
    seen = set()

    def run_one(data: bytes) -> None:
        try:
            run(data)
        except Exception as error:
            if is_refusal(error):
                return
            frames = traceback.extract_tb(error.__traceback__)
            ours = [x for x in frames if "/pixgraph/" in x.filename] or frames
            kind = f"{type(error).__name__}-{Path(ours[-1].filename).stem}-{ours[-1].lineno}"
            if kind not in seen:
                seen.add(kind)
                (folder / kind).write_bytes(data)
                print(f"FINDING {folder / kind}", file=sys.stderr)
                traceback.print_exception(error, limit=-4, chain=False)

    return run_one


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    targets = sorted(x.stem for x in HERE.glob("*.py") if x.name != "run.py")
    parser.add_argument("target", choices=targets)
    parser.add_argument("--seconds", type=int, default=60, help="how long to search")
    parser.add_argument("--input-seconds", type=int, default=10, help="the cap for one input")
    parser.add_argument("--megabytes", type=int, default=2000, help="the cap on memory")
    parser.add_argument("--out", type=Path, default=HERE.parent / "build" / "fuzz")
    parser.add_argument("--replay", type=Path, help="run this one input, and catch nothing")
    options, libfuzzers = parser.parse_known_args()
    replayed = options.replay and options.replay.read_bytes()

    out = options.out.resolve() / options.target
    corpus, findings, scratch = out / "corpus", out / "findings", out / "scratch"
    for folder in (corpus, findings, scratch):
        folder.mkdir(parents=True, exist_ok=True)
    os.chdir(scratch)
    # Well below the caps, so that an input which passes one has got round a limit.
    os.environ.setdefault("PIXGRAPH_MAX_TENSOR_BYTES", str(1 << 25))
    os.environ.setdefault("PIXGRAPH_MAX_IMAGE_PIXELS", str(1 << 20))
    sys.path.append(str(HERE.parent / "tests"))  # For the helpers that build files.
    target = importlib.import_module(options.target)
    if options.replay:
        target.run(replayed)
        return

    run_one = keeping_findings(target.run, findings)
    for seed in target.seeds():
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
        run_one(seed)  # Which also imports what is imported on first use.
    instrument(tuple(getattr(target, "COVERED", ["pixgraph._src.storage"])))
    flags = {
        "max_total_time": options.seconds,
        "timeout": options.input_seconds,
        "rss_limit_mb": options.megabytes,
        "artifact_prefix": f"{findings}/",
        "print_final_stats": 1,
        "verbosity": 0,
    }
    arguments = [f"-{name}={value}" for name, value in flags.items()]
    atheris.Setup([sys.argv[0], str(corpus), *arguments, *libfuzzers], run_one)
    atheris.Fuzz()


def instrument(prefixes: tuple[str, ...]) -> None:
    """Instrumenting all of pixgraph as it is imported would take minutes."""
    functions = [x for x in gc.get_objects() if type(x) is types.FunctionType]
    for function in functions:
        is_nested = "<locals>" in function.__code__.co_qualname  # Its outer one covers it.
        if function.__globals__.get("__name__", "").startswith(prefixes) and not is_nested:
            atheris.instrument_func(function)


if __name__ == "__main__":
    main()
