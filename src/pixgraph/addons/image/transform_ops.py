"""`tfa.image.transform_ops`."""

from pixgraph._src.api.image.transforms import (
    angles_to_projective_transforms,
    compose_transforms,
    flat_transforms_to_matrices,
    matrices_to_flat_transforms,
    rotate,
    shear_x,
    shear_y,
    transform,
)

__all__ = [
    "angles_to_projective_transforms",
    "compose_transforms",
    "flat_transforms_to_matrices",
    "matrices_to_flat_transforms",
    "rotate",
    "shear_x",
    "shear_y",
    "transform",
]
