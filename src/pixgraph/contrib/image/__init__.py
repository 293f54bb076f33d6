"""`tf.contrib.image`."""

from pixgraph._src.api.image.contrib import (
    adjust_hsv_in_yiq,
    bipartite_match,
    compose_transforms,
    dense_image_warp,
    random_hsv_in_yiq,
    resampler,
    rotate,
    transform,
    translate,
)
from pixgraph._src.api.image.flows import interpolate_spline, sparse_image_warp
from pixgraph._src.api.image.regions import (
    RegionProperties,
    connected_components,
    region_properties,
)
from pixgraph._src.api.image.transforms import (
    angles_to_projective_transforms,
    flat_transforms_to_matrices,
    matrices_to_flat_transforms,
    translations_to_projective_transforms,
)
from pixgraph.contrib.image import gen_image_ops

__all__ = [
    "RegionProperties",
    "adjust_hsv_in_yiq",
    "angles_to_projective_transforms",
    "bipartite_match",
    "compose_transforms",
    "connected_components",
    "dense_image_warp",
    "flat_transforms_to_matrices",
    "gen_image_ops",
    "interpolate_spline",
    "matrices_to_flat_transforms",
    "random_hsv_in_yiq",
    "region_properties",
    "resampler",
    "rotate",
    "sparse_image_warp",
    "transform",
    "translate",
    "translations_to_projective_transforms",
]
