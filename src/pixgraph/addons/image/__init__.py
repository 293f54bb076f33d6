"""`tfa.image`."""

from pixgraph._src.api.image.colour import adjust_hsv_in_yiq
from pixgraph._src.api.image.filtering import gaussian_filter2d, mean_filter2d, median_filter2d
from pixgraph._src.api.image.flows import (
    dense_image_warp,
    interpolate_bilinear,
    interpolate_spline,
    sparse_image_warp,
)
from pixgraph._src.api.image.randomised import random_hsv_in_yiq
from pixgraph._src.api.image.regions import (
    RegionProperties,
    connected_components,
    euclidean_dist_transform,
    region_properties,
)
from pixgraph._src.api.image.retouching import blend, cutout, equalize, random_cutout, sharpness
from pixgraph._src.api.image.transforms import (
    angles_to_projective_transforms,
    compose_transforms,
    flat_transforms_to_matrices,
    matrices_to_flat_transforms,
    rotate,
    shear_x,
    shear_y,
    transform,
    translate,
    translate_xy,
    translations_to_projective_transforms,
)
from pixgraph._src.opgen.generated_functions import resampler
from pixgraph.addons.image import transform_ops, translate_ops

__all__ = [
    "RegionProperties",
    "adjust_hsv_in_yiq",
    "angles_to_projective_transforms",
    "blend",
    "compose_transforms",
    "connected_components",
    "cutout",
    "dense_image_warp",
    "equalize",
    "euclidean_dist_transform",
    "flat_transforms_to_matrices",
    "gaussian_filter2d",
    "interpolate_bilinear",
    "interpolate_spline",
    "matrices_to_flat_transforms",
    "mean_filter2d",
    "median_filter2d",
    "random_cutout",
    "random_hsv_in_yiq",
    "region_properties",
    "resampler",
    "rotate",
    "sharpness",
    "shear_x",
    "shear_y",
    "sparse_image_warp",
    "transform",
    "transform_ops",
    "translate",
    "translate_ops",
    "translate_xy",
    "translations_to_projective_transforms",
]
