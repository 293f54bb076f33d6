"""Fail if the kernels of one instruction set define a symbol outside their own namespace.

The linker keeps one copy of an inline function. If that is the copy built for AVX-512, the package
crashes on older processors, and no test on a newer one would show it.
"""

import subprocess
import sys
from pathlib import Path


def main(build_folder: Path) -> int:
    objects = sorted(build_folder.glob("CMakeFiles/*.dir/native/kernels/*.o"))
    if not objects:
        sys.exit(f"There are no compiled kernels in {build_folder}.")
    strays = []
    for path in objects:
        namespace = f"pixgraph::{path.parents[2].stem}::"
        symbols = subprocess.check_output(["nm", "-g", "-C", "--defined-only", path], text=True)
        strays += [f"{path}: {line}" for line in symbols.splitlines() if namespace not in line]
    print("\n".join(strays) or f"{len(objects)} kernel objects keep to their namespaces.")
    return int(bool(strays))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
