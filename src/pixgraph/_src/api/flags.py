"""The command line of a TensorFlow 1 script: its flags, and the call of its `main`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn


class FlagValues:
    """Has an attribute for each flag. The first that is read makes it parse `sys.argv`."""

    def __init__(self) -> None:
        self._parser = argparse.ArgumentParser(allow_abbrev=False)
        self._names: set[str] = set()
        self._switches: set[str] = set()
        self._argv: Sequence[str] | None = None

    def _define(
        self, name: str, default: Any, summary: str | None, parse: Callable[[str], Any]
    ) -> None:
        if name in self._names:
            raise ValueError(f"The flag {name!r} is defined twice.")
        self._names.add(name)
        spellings, text = (f"--{name}", f"-{name}"), (summary or "").replace("%", "%%")
        self._parser.add_argument(*spellings, dest=name, type=parse, default=default, help=text)
        if parse is boolean:  # Which never takes the next word for its value.
            self._switches.add(name)

    def _spelled_out(self, word: str) -> str:
        name = word.lstrip("-") if word.startswith("-") else ""
        if name in self._switches:
            return f"--{name}=true"
        return f"--{name[2:]}=false" if name[:2] == "no" and name[2:] in self._switches else word

    def __call__(self, argv: Sequence[str]) -> list[str]:
        """Set the flags that have no value yet, and return the other words of `argv`."""
        self._argv = argv
        values, rest = self._parser.parse_known_args(list(map(self._spelled_out, argv[1:])))
        vars(self).update(vars(values) | vars(self))
        return [*argv[:1], *rest]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._names:
            raise AttributeError(f"There is no flag {name!r}.")
        self(self._argv or sys.argv)
        return vars(self)[name]


FLAGS = FlagValues()


def boolean(text: str) -> bool:
    """Parse a switch's value. argparse shows this function's name in its errors."""
    if text.lower() not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError(text)
    return text.lower() in ("true", "t", "1")


def _definer(parse: Callable[[str], Any]) -> Callable[[str, Any, str | None], None]:
    def define(name: str, default: Any, help: str | None) -> None:
        """Add the flag `--name` to `FLAGS`."""
        FLAGS._define(name, default, help, parse)

    return define


DEFINE_string, DEFINE_integer, DEFINE_float = map(_definer, (str, int, float))
DEFINE_bool = DEFINE_boolean = _definer(boolean)


def run(
    main: Callable[[list[str]], Any] | None = None, argv: Sequence[str] | None = None
) -> NoReturn:
    """Parse the flags, pass what is left to the script's `main`, and exit with its result."""
    sys.exit((main or sys.modules["__main__"].main)(FLAGS(argv or sys.argv)))
