"""Image ops. Images are [batch, height, width, channels] unless an op says otherwise."""

from pixgraph._src.ops.image import colour, crop, matching, regions, resize, suppression, warp
