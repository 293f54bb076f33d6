"""Freezing, and contrib's ops as stock ones, against the graphs that they came from."""

import numpy as np
import programs
import pytest
from numpy.testing import assert_array_equal

import pixgraph as pg
from pixgraph._src.models.editing import all_nodes
from pixgraph._src.models.stock_ops import foreign_ops, rewrite_to_stock_ops

tf = pg.compat.v1


def run(graph_def, fetches, feeds):
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(graph_def, name="")
        return session.run(fetches, feeds)


@pytest.mark.parametrize("in_a_function", [False, True])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("name", programs.CUSTOM_OPS)
def test_stock_ops_give_the_same_bits(name, dtype, in_a_function):
    graph_def, feeds = programs.custom_op_graph(tf, name, dtype, in_a_function)
    wanted = run(graph_def, "y:0", feeds)
    assert foreign_ops(graph_def)
    rewrite_to_stock_ops(graph_def)
    assert not foreign_ops(graph_def)
    assert_array_equal(run(graph_def, "y:0", feeds), wanted, strict=True)


def test_variables_become_constants_inside_conditions_and_loops(session):
    programs.variables_in_functions(tf)
    session.run(tf.global_variables_initializer())
    with pytest.warns(UserWarning, match="Left out the updates, in branches, of 'seen'"):
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
    assert not [node.op for node in all_nodes(frozen) if "Var" in node.op or "Resource" in node.op]
    for rows in programs.ROWS:
        assert_array_equal(run(frozen, "y:0", {"x:0": rows}), session.run("y:0", {"x:0": rows}))


def test_an_update_that_always_runs_is_refused(session):
    tf.identity(tf.Variable(0, name="count").assign_add(1), "y")
    session.run(tf.global_variables_initializer())
    with pytest.raises(ValueError, match="'count' cannot become a constant"):
        tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])


def test_part_of_a_graph_is_written_as_text(session, tmp_path):
    tf.identity(tf.constant(3) * 2, "y")
    tf.cond(tf.constant(True), lambda: 1, lambda: 2)
    part = tf.graph_util.extract_sub_graph(session.graph_def, ["y"])
    assert (len(part.node), len(part.library.function)) == (4, 0)
    path = tf.train.write_graph(part, tmp_path / "new", "part.pbtxt")
    assert pg.load(path, outputs="y").signatures["serving_default"]()["y"].eval() == 6
