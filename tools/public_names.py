"""The list of what pixgraph promises to keep, and the rule for which changes keep it.

It must read the same on every Python and with any dependencies, so it tells only of our own code.
"""

import ast
import enum
import functools
import importlib
import inspect
import operator
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path

import typer

import pixgraph as pg
from pixgraph._src.cli.main import app
from pixgraph._src.cli.saved_model_cli import command as saved_model_cli

LIST = Path(__file__).resolve().parent.parent / "tests/data/public_names.txt"
HEADER = """\
# What pixgraph promises to keep. `make generate` adds to this list, and refuses a change that
# would break a caller. A name in <> is that of an object that calls return, and cannot be imported.
"""
WHAT_TO_DO = (
    "That breaks callers, so keep the old form working. Only if no release has had it, take its "
    f"line out of {LIST.name} by hand."
)
# Classes that no module exports, under `pixgraph._src`.
RETURNED = {
    "api.checkpoints": ["CheckpointReader"],
    "api.gfile": ["FileStatistics"],
    "api.predictor": ["Predictor"],
    "batch.summary": ["Summary"],
    "core.limits": ["Limits"],
    "core.tensor": ["EagerTensor", "SymbolicTensor"],
    "models.loading": ["Model"],
    "models.objects": ["Asset"],
    "models.pruned": ["WrappedFunction"],
    "models.restored_functions": ["RestoredFunction"],
    "models.signatures": ["Signature"],
    "runtime.explanation": ["Explanation", "Partition"],
    "runtime.function": ["ConcreteFunction", "Function"],
    "runtime.variables": ["GraphVariable"],
}
_MADE_BY_US = enum.Enum, pg.DType, pg.Operation  # Callers do not use their constructors.
_PROTOCOLS = "array bool call dlpack enter exit float int iter len".split()  # noqa: SIM905
_SPECIAL = {
    f"__{reflected}{name.strip('_')}__"
    for name in [*operator.__all__, *_PROTOCOLS]
    for reflected in ("", "r")
}


def modules() -> dict:
    """Return the public modules, by the names that `import pixgraph as pg` gives them."""
    found, waiting = {}, [pg]
    while waiting:
        module = waiting.pop()
        found[module.__name__.replace("pixgraph", "pg", 1)] = module
        for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
            if not inner.name.startswith("_"):
                waiting.append(importlib.import_module(f"{module.__name__}.{inner.name}"))
    return dict(sorted(found.items()))


def exports(module) -> dict:
    return {name: getattr(module, name) for name in sorted(dir(module)) if name[0] != "_"}


def returned_classes() -> dict:
    return {
        name: getattr(importlib.import_module(f"pixgraph._src.{module}"), name)
        for module, names in RETURNED.items()
        for name in names
    }


def is_ours(value) -> bool:
    is_code = inspect.isfunction(value) or inspect.isclass(value)
    return is_code and str(value.__module__).startswith("pixgraph")


@functools.cache
def members(cls: type) -> dict:
    """Return the public methods and attributes. Those that only instances have are None."""
    if hasattr(cls, "DESCRIPTOR"):
        return dict.fromkeys(sorted(field.name for field in cls.DESCRIPTOR.fields))
    if issubclass(cls, enum.Enum):
        return dict(cls.__members__)
    found = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        found |= dict.fromkeys(inspect.get_annotations(base))
        for method in filter(inspect.isfunction, vars(base).values()):
            if method.__code__.co_filename.endswith(".py") and method.__name__ == "__init__":
                assigned = r"\bself\.(\w+)(?=(?:, self\.\w+)*(?::[^=\n]+)? = )"
                found |= dict.fromkeys(re.findall(assigned, inspect.getsource(method)))
        found |= vars(base)
    return {x: found[x] for x in sorted(found) if x[0] != "_" or (x in _SPECIAL and found[x])}


def parameters(value, *, is_method: bool = False) -> str:
    """Return a signature without its annotations, or nothing for what is no function of ours."""
    if inspect.isclass(value) and is_ours(value):
        maker = value.__new__ if issubclass(value, tuple) else value.__init__
        is_plain = inspect.isfunction(maker) and not issubclass(value, _MADE_BY_US)
        return _parameters(maker, skipped=1) if is_plain else ""
    function = getattr(value, "__func__", value) if is_method else value
    skipped = is_method and not isinstance(value, staticmethod)
    return _parameters(function, skipped) if is_ours(function) else ""


def _parameters(function, skipped: int) -> str:
    own = list(inspect.signature(function).parameters.values())[skipped:]
    plain = [x.replace(annotation=x.empty, default=_default(x.default)) for x in own]
    return str(inspect.Signature(plain))


class _Source(str):
    __repr__ = str.__str__


def _default(value):
    if isinstance(value, enum.Enum):
        return _Source(f"{type(value).__name__}.{value.name}")
    is_literal = isinstance(value, int | float | str | bytes | tuple | pg.DType | None)
    return value if is_literal or value is inspect.Parameter.empty else _Source("...")


def _of_class(name: str, cls: type) -> Iterator[tuple[str, str]]:
    for member, value in members(cls).items():
        has_keywords = member[0] != "_" or member == "__call__"
        yield f"{name}.{member}", parameters(value, is_method=True) if has_keywords else ""
    for base in cls.__mro__[1:]:
        if issubclass(base, Exception) and base is not Exception:
            yield f"{name} is caught as {base.__name__}", ""


def _of_command(name: str, command) -> Iterator[tuple[str, str]]:
    """Its signature has the arguments, and the flags that it cannot do without."""
    arguments = [x for x in command.params if x.param_type_name == "argument"]
    flags = [x for x in command.params if x.param_type_name == "option"]
    usage = [x.name + "=..." * (not x.required) for x in arguments] + ["/"] * bool(arguments)
    required = [x.opts[0].lstrip("-").replace("-", "_") for x in flags if x.required]
    yield name, f"({', '.join(usage + ['*'] * bool(required) + required)})"
    for flag in sorted(spelling for x in flags for spelling in x.opts + x.secondary_opts):
        yield f"{name} {flag}", ""
    for inner, own in sorted(getattr(command, "commands", {}).items()):
        yield from _of_command(f"{name} {inner}", own)


def _entries() -> Iterator[tuple[str, str]]:
    yield from _of_command("pixgraph", typer.main.get_command(app))
    for action in saved_model_cli._parser()._actions:
        for word in action.option_strings or action.choices:
            yield f"pixgraph saved_model_cli {word}", ""
    for name, cls in sorted(returned_classes().items()):
        yield from _of_class(f"<{name}>", cls)
    for prefix, module in modules().items():
        for name, value in exports(module).items():
            yield f"{prefix}.{name}", parameters(value)
            if inspect.isclass(value):
                yield from _of_class(f"{prefix}.{name}", value)


def current() -> dict[str, str]:
    """Return each public name, with its parameters if it has any."""
    return dict(_entries())


def to_text(names: dict[str, str]) -> str:
    return HEADER + "".join(f"{name}{signature}\n" for name, signature in names.items())


def from_text(text: str) -> dict[str, str]:
    return dict(re.findall(r"(?m)^([^#(\n]+)(.*)$", text))


def breaks(promised: dict[str, str], names: dict[str, str]) -> list[str]:
    """Return a sentence for each promise that `names` does not keep."""
    found = []
    for name, before in promised.items():
        if name not in names:
            found.append(f"{name} is gone.")
        elif before not in ("", names[name]) and not _takes_all_calls(before, names[name]):
            found.append(f"{name} took {before}, and now takes {names[name] or 'no call'}.")
    return found


def _takes_all_calls(before: str, after: str) -> bool:
    if not after:
        return False
    old, new = (ast.parse(f"def _{x}: pass").body[0].args for x in (before, after))
    old_order, new_order = ([x.arg for x in own.posonlyargs + own.args] for own in (old, new))
    if len(new_order) < len(old_order) or (old.vararg and len(new_order) > len(old_order)):
        return False
    if (old.vararg and not new.vararg) or (old.kwarg and not new.kwarg):
        return False
    successors = dict(zip(old_order, new_order, strict=False))
    by_keyword = {x.arg for x in new.args + new.kwonlyargs}
    for x in old.args + old.kwonlyargs:
        if x.arg not in by_keyword or successors.setdefault(x.arg, x.arg) != x.arg:
            return False
    old_defaults, new_defaults = _defaults(old), _defaults(new)
    added = {*new_order, *by_keyword} - set(successors.values())
    kept = all(new_defaults.get(successors[name]) == x for name, x in old_defaults.items())
    return kept and added <= new_defaults.keys()


def _defaults(own: ast.arguments) -> dict[str, str]:
    pairs = [
        *zip(reversed(own.posonlyargs + own.args), reversed(own.defaults), strict=False),
        *zip(own.kwonlyargs, own.kw_defaults, strict=True),
    ]
    return {x.arg: ast.unparse(default) for x, default in pairs if default}
