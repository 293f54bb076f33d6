"""`pixgraph opgen`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pixgraph._src.batch.plugins import load_plugins
from pixgraph._src.cli.options import Plugins
from pixgraph._src.cli.output import errors_as_messages, say


def opgen(
    out: Annotated[Path, typer.Option(metavar="FILE.py", help="The module to write.")],
    op_list: Annotated[
        Path | None,
        typer.Argument(
            metavar="[OPLIST]", help="An OpList, text or binary, or a model. Default: our own ops."
        ),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Files of OpGenOverrides. A later entry for an op wins."),
    ] = None,
    plugins: Plugins = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a file that this command did not write.")
    ] = False,
) -> None:
    """Write a Python module with typed wrappers for ops."""
    # No other command needs these, and each pays for what is imported at the start.
    from pixgraph._src.core import user_ops
    from pixgraph._src.models.op_lists import read_op_list
    from pixgraph._src.opgen import definitions, modules, wrappers
    from pixgraph._src.opgen.overrides import read_overrides
    from pixgraph._src.storage.atomic import replacing

    with errors_as_messages():
        if out.suffix != ".py" or (out.exists() and not out.is_file()):
            raise ValueError(f"--out must name a file that ends in .py, got {out}.")
        earlier = out.read_bytes() if out.exists() else b""
        if earlier and not (overwrite or modules.is_generated(earlier)):
            raise FileExistsError(f"{out} was not generated. Pass --overwrite to replace it.")
        load_plugins(plugins)
        listed = (
            definitions.from_list(read_op_list(op_list)) if op_list else definitions.from_registry()
        )
        files = [Path(x.strip()) for x in ",".join(overrides or ()).split(",") if x.strip()]
        planned = wrappers.plan(listed, read_overrides(files))
        unknown = [x.interface for x in listed if not user_ops.is_built_in(x.interface.name)]
        source = modules.write_module(planned, unknown)
        with replacing(out.resolve()) as file:
            file.write(source.encode())
    lacking = sum(not user_ops.has_kernel(x.interface.name) for x in planned)
    say(f"Wrote {out}. Ops: {len(planned):,}, of which {lacking:,} lack a kernel.")
