"""Image ops. Images are [batch, height, width, channels] unless an op says otherwise."""

from pixgraph._src.ops.image import (
    colour,
    colour_gradients,
    crop,
    decoding,
    distance,
    drawing,
    encoding,
    glimpse,
    matching,
    random_boxes,
    regions,
    resampler,
    resize,
    scaling,
    suppression,
    warp,
    warp_gradients,
    yiq,
)
