"""The names of shards. tests/checkpoints has the ops that read files."""

import numpy as np

from op_cases import Case


def cases():
    name = np.array(b"run/m\xff-3", object)
    for id, shard, count in [("usual", 1, 3), ("wide", 123456, 1234567), ("negative", -1, -20)]:
        inputs = {"basename": name, "num_shards": np.int32(count)}
        yield Case("ShardedFilespec", id, inputs)
        yield Case("ShardedFilename", id, inputs | {"shard": np.int32(shard)})
    inputs = {"basename": name, "num_shards": np.int32([2, 3])}
    yield Case("ShardedFilespec", "vector", inputs, refused=True)
    yield Case("ShardedFilename", "vector", inputs | {"shard": np.int32(0)}, refused=True)
