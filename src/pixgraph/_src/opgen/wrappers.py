"""What the wrappers of an op look like, once its override is applied to its OpDef."""

from __future__ import annotations

import warnings
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pixgraph._src.core import dtypes, nest
from pixgraph._src.core.identifiers import identifier, snake_case
from pixgraph._src.core.interface import Attr
from pixgraph._src.opgen.definitions import SUPERSEDED, Definition
from pixgraph._src.opgen.overrides import Override
from pixgraph._src.proto.op_def_pb2 import OpDef
from pixgraph._src.proto.overrides_pb2 import OpGenOverride
from pixgraph._src.storage.text_files import Place

# What a generated module imports. No wrapper and no parameter takes these names.
RESERVED = frozenset(("_builtins", "_math", "_pg", "_t"))


@dataclass
class Part:
    """An input, an attr or an output. Nodes have the original name, and callers the other."""

    original: str
    name: str
    text: str
    renamed_at: Place | None = None


class Wrapper:
    def __init__(self, definition: Definition, override: Override | None = None) -> None:
        self.interface = own = definition.interface
        self.text = definition.text
        self.place = override.place if override else definition.place
        self.inputs = _parts(own.op_def.input_arg)
        self.attrs = _parts(own.op_def.attr)
        self.outputs = _parts(own.op_def.output_arg)
        self.defaults: dict[str, Any] = {}  # Those that differ from the OpDef's.
        entry = override.entry if override else OpGenOverride()
        if entry.rename_to:
            self._rewrite(own.name, entry.rename_to)
        if override:
            self._set_defaults(*override)
            self._rename(*override, "attr", self.attrs)
            self._rename(*override, "input", self.inputs)
            self._rename(*override, "output", self.outputs)

        passed = [part for part in self.attrs if part.original not in own.inferred_attrs]
        self.passed_attrs = sorted(passed, key=self.is_optional)
        self._refuse_clashes(self.attrs, [part.name for part in self.attrs], ())
        self._settle([*self.inputs, *self.passed_attrs], {*RESERVED, "name"})
        self._settle(self.outputs, set(), as_fields=True)

        names = [entry.rename_to or own.name, *entry.alias]
        if "" in names:
            raise ValueError(f"{self.place}: {own.name} has an empty alias.")
        self.hidden = entry.hide or names[0].startswith("_")
        self.by_position = _unique(self._spelt(snake_case(name)) for name in names)
        as_written = _unique(self._spelt(name.replace(">", "")) for name in names)
        self.by_keyword = [name for name in as_written if name not in self.by_position]

    @property
    def names(self) -> list[str]:
        return [*self.by_keyword, *self.by_position]

    def attr(self, part: Part) -> Attr:
        """Return the attr with the default that callers get."""
        attr = self.interface.attrs[part.original]
        return attr._replace(default=self.defaults.get(attr.name, attr.default))

    def is_optional(self, part: Part) -> bool:
        return self.attr(part).has_default

    def _set_defaults(self, entry: OpGenOverride, place: Place) -> None:
        own = self.interface
        for index, default in enumerate(entry.attr_default):
            where = place.inside("attr_default", index)
            if default.name not in own.attrs:
                self._warn_of_absent(where, "attr", default.name, self.attrs)
                continue
            if not default.HasField("value"):
                raise ValueError(f"{where}: the default of {default.name!r} has no `value`.")
            try:
                self.defaults[default.name] = own.attrs[default.name].check(default.value)
                if any(x is dtypes.unknown for x in nest.leaves(self.defaults[default.name])):
                    raise ValueError("DT_INVALID is not a dtype.")
            except (TypeError, ValueError) as error:
                raise ValueError(f"{where}: {own.name} cannot have this default: {error}") from None
            if default.name in own.inferred_attrs and own.attrs[default.name].type != "type":
                del self.defaults[default.name]
                problem = f"attr {default.name!r} follows from the inputs, and needs no default"
                warnings.warn(f"{where}: {own.name}'s {problem}.", stacklevel=2)

    def _rename(self, entry: OpGenOverride, place: Place, kind: str, parts: list[Part]) -> None:
        for index, rename in enumerate(getattr(entry, f"{kind}_rename")):
            where, old = place.inside(f"{kind}_rename", index), getattr(rename, "from")
            if not (old and rename.to):
                raise ValueError(f"{where}: a rename needs both `from` and `to`.")
            if part := next((part for part in parts if part.name == old), None):
                part.name, part.renamed_at = rename.to, where
                self._rewrite(old, rename.to)
            else:
                self._warn_of_absent(where, kind, old, parts)

    def _warn_of_absent(self, place: Place, kind: str, name: str, parts: list[Part]) -> None:
        have = [part.name for part in parts]
        problem = f"{self.interface.name} has no {kind} {name!r}. Its {kind}s are {have}."
        warnings.warn(f"{place}: {problem}", stacklevel=2)

    def _rewrite(self, old: str, new: str) -> None:
        self.text = self.text.replace(f"`{old}`", f"`{new}`")
        for part in (*self.inputs, *self.attrs, *self.outputs):
            part.text = part.text.replace(f"`{old}`", f"`{new}`")

    def _settle(self, parts: Sequence[Part], taken: set[str], as_fields: bool = False) -> None:
        """Give the parts names that Python takes. A clash that a rename made is an error."""

        def spelt(name: str) -> str:
            plain = identifier(name)
            return f"x{plain}" if as_fields and plain.startswith("_") else plain  # For NamedTuple.

        self._refuse_clashes(parts, [spelt(part.name) for part in parts], taken)
        for part in sorted(parts, key=lambda part: spelt(part.name) != part.name):
            name = identifier(spelt(part.name), taken)
            taken.add(name)
            self._rewrite(part.name, name)
            part.name = name

    def _refuse_clashes(
        self, parts: Sequence[Part], names: list[str], taken: Container[str]
    ) -> None:
        for part, name in zip(parts, names, strict=True):
            if part.renamed_at and (name in taken or names.count(name) > 1):
                problem = f"{self.interface.name} already has something named {name!r}"
                raise ValueError(f"{part.renamed_at}: {problem}.")

    def _spelt(self, name: str) -> str:
        wanted = f"_{name.lstrip('_')}" if self.hidden else name
        return identifier(wanted, {*RESERVED, "annotations"})  # Which is imported too.


def plan(definitions: Iterable[Definition], overrides: Mapping[str, Override]) -> list[Wrapper]:
    """Return the wrappers of a module, in the order of their ops' names."""
    wrappers = list(_wanted(sorted(definitions, key=lambda x: x.interface.name), overrides))

    def is_superseded(wrapper: Wrapper) -> bool:
        return wrapper.interface.name in SUPERSEDED and wrapper.interface.name not in overrides

    claimed = {name for wrapper in wrappers if not is_superseded(wrapper) for name in wrapper.names}
    wrappers = [x for x in wrappers if not is_superseded(x) or claimed.isdisjoint(x.names)]
    owners: dict[str, Wrapper] = {}
    for wrapper in wrappers:
        for name in wrapper.names:
            if (other := owners.setdefault(name, wrapper)) is not wrapper:
                raise _clash(name, other, wrapper, overrides)
    return wrappers


def _wanted(
    definitions: Iterable[Definition], overrides: Mapping[str, Override]
) -> Iterator[Wrapper]:
    for definition in definitions:
        override = overrides.get(definition.interface.name)
        if override and override.entry.skip:
            continue
        if not definition.interface.op_def.HasField("deprecation"):
            yield Wrapper(definition, override)
        elif override and (override.entry.rename_to or override.entry.alias):
            problem = f"{override.entry.name} is deprecated, and so gets no wrapper."
            warnings.warn(f"{override.place}: {problem}", stacklevel=2)


def _clash(name: str, a: Wrapper, b: Wrapper, overrides: Mapping[str, Override]) -> ValueError:
    """Blame an entry that chose a name, if there is one."""

    def share_of_blame(wrapper: Wrapper) -> int:
        override = overrides.get(wrapper.interface.name)
        return override is not None and 1 + bool(override.entry.rename_to or override.entry.alias)

    other, blamed = sorted((a, b), key=share_of_blame)
    return ValueError(
        f"{blamed.place or 'The registry'}: the wrappers of {blamed.interface.name!r} and of "
        f"{other.interface.name!r} would both be named {name}. Rename or skip one in an override."
    )


def _parts(items: Iterable[OpDef.ArgDef | OpDef.AttrDef]) -> list[Part]:
    return [Part(item.name, item.name, item.description) for item in items]


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
