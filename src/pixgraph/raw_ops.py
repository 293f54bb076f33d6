"""Every op: `OpName(...)`, by keyword only, and `op_name(...)`, positional too."""

import typing as _t

from pixgraph._src.opgen.generated_ops import *  # noqa: F403

if _t.TYPE_CHECKING:
    from pixgraph._src.opgen.generated_other_ops import *  # noqa: F403
else:
    # Most programs never call these, and they would be a fifth of the time to import pixgraph.
    def __dir__() -> list[str]:
        from pixgraph._src.opgen import generated_ops, generated_other_ops as others

        globals().update({name: getattr(others, name) for name in others.__all__})
        unstarred = {"complex", "exit", "print"}  # `import *` must leave Python's own alone.
        globals()["__all__"] = sorted({*generated_ops.__all__, *others.__all__} - unstarred)
        return list(globals())

    def __getattr__(name: str) -> object:
        if name in __dir__():
            return globals()[name]
        from pixgraph._src.opgen import live

        if wrapper := live.find_wrapper(name):  # Not kept, since its op may be defined again.
            return wrapper
        raise AttributeError(f"There is no op named {name!r}.", name=name)
