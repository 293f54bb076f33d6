"""The demo's graph."""

from __future__ import annotations

from pixgraph._src.api import shared as pg
from pixgraph._src.api.reductions import reduce_max, reduce_sum
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.opgen import generated_ops as ops


@pg.function
def inspect_tray(
    photo: Tensor, transform: Tensor, colours: Tensor, areas: Tensor
) -> dict[str, Tensor]:
    """Find the parts in a photo, and for each the expected part that it is most like."""
    _, height, width, _ = photo.shape
    straight = ops.image_projective_transform_v2(photo, transform, [height, width], "BILINEAR")

    # The tray is grey, so whatever has colour is a part.
    rgb = pg.cast(straight, pg.float32) / 255
    labels = ops.image_connected_components(ops.rgb_to_hsv(rgb)[..., 1] > 0.3)

    # With a row for each region and a column for each pixel, a product gives the regions' means.
    regions = pg.range(1, reduce_max(labels) + 1)
    members = pg.cast(regions[:, None] == pg.reshape(labels, [1, -1]), pg.float32)
    area = reduce_sum(members, axis=1, keepdims=True)
    pixel = pg.range(height * width)
    positions = pg.cast(pg.stack([pixel % width, pixel // width], axis=1), pg.float32)
    centres = members @ positions / area
    colour = members @ pg.reshape(rgb, [-1, 3]) / area

    unlike = reduce_sum(abs(colour[:, None] - colours), axis=2) + abs(ops.log(area / areas))
    places, _ = ops.bipartite_match(unlike, num_valid_rows=-1)
    return {"straight": straight[0], "labels": labels[0], "centres": centres, "places": places}
