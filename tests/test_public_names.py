"""The promise that what a release has offered keeps working."""

import inspect

import public_names
import pytest

PROMISED = public_names.from_text(public_names.LIST.read_text("utf-8"))


@pytest.fixture(scope="module")
def names():
    return public_names.current()


def test_nothing_that_was_offered_is_broken(names):
    assert not public_names.breaks(PROMISED, names), public_names.WHAT_TO_DO


def test_additions_are_listed(names):
    added = [name + own for name, own in names.items() if PROMISED.get(name) != own]
    assert not added, "If these are to be kept for good, run `make generate`."


def test_the_list_has_every_kind_of_name():
    assert PROMISED["pg.image.flip_left_right"] == "(image)"
    assert PROMISED["pg.TensorShape.with_rank"] == "(rank)"
    assert PROMISED["pixgraph convert"] == "(model, out, /, *, to)"
    assert PROMISED.keys() >= {
        "<Model>.signatures",
        "pg.float32",
        "pg.Tensor.__radd__",
        "pg.errors.NotFoundError is caught as OpError",
        "pixgraph run --resume",
        "pixgraph saved_model_cli --tag_set",
    }


@pytest.mark.parametrize(
    ("before", "after", "is_kept"),
    [
        ("(a, b=1)", "(a, b=1, c=2, *args, d=3, **kwargs)", True),
        ("(a, *, b)", "(a=0, b=1)", True),
        ("(a, *, b=1, c=2)", "(a, *, c=2, b=1)", True),
        ("(a, b=1, /)", "(c, d=1)", True),
        ("", "(a)", True),
        ("(a)", None, False),
        ("(a)", "", False),
        ("(a)", "(b)", False),
        ("(a)", "(a, /)", False),
        ("(a)", "(*, a)", False),
        ("(a)", "(a, b)", False),
        ("(a)", "(a, *, b)", False),
        ("(a, b)", "(b, a)", False),
        ("(a, b=1)", "(a)", False),
        ("(a, b=1)", "(a, b)", False),
        ("(a, b=1)", "(a, b=2)", False),
        ("(a, b=1)", "(a, c=0, b=1)", False),
        ("(a, *, b=1)", "(a)", False),
        ("(*args)", "()", False),
        ("(*args)", "(a=0, *args)", False),
        ("(**kwargs)", "()", False),
    ],
)
def test_a_break_is_told_from_an_addition(before, after, is_kept):
    names = {"new": "()"} | ({} if after is None else {"f": after})
    assert (public_names.breaks({"f": before}, names) == []) == is_kept


def test_nothing_leaks_from_a_public_module():
    modules, leaks = public_names.modules(), []
    for prefix, module in modules.items():
        for name, value in public_names.exports(module).items():
            if inspect.ismodule(value):
                is_meant = value in modules.values()
            else:  # `import *` leaves out the ops that are named as Python's own functions.
                is_meant = prefix == "pg.raw_ops" or name in getattr(module, "__all__", [name])
            leaks += [] if is_meant and name != "annotations" else [f"{prefix}.{name}"]
    assert not leaks


def test_every_function_and_class_has_a_docstring():
    assert not [
        f"{prefix}.{name}"
        for prefix, module in public_names.modules().items()
        for name, value in public_names.exports(module).items()
        if public_names.is_ours(value) and not value.__doc__ and not hasattr(value, "DESCRIPTOR")
    ]
