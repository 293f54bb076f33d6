"""The ops of `tf.contrib.image`."""

from pixgraph._src.opgen.generated_ops import (
    BipartiteMatch,
    ImageConnectedComponents,
    ImageProjectiveTransform,
    ImageProjectiveTransformV2,
    ImageProjectiveTransformV3,
    bipartite_match,
    image_connected_components,
    image_projective_transform,
    image_projective_transform_v2,
    image_projective_transform_v3,
)

__all__ = [
    "BipartiteMatch",
    "ImageConnectedComponents",
    "ImageProjectiveTransform",
    "ImageProjectiveTransformV2",
    "ImageProjectiveTransformV3",
    "bipartite_match",
    "image_connected_components",
    "image_projective_transform",
    "image_projective_transform_v2",
    "image_projective_transform_v3",
]
