"""`tfa.image.translate_ops`."""

from pixgraph._src.api.image.transforms import (
    translate,
    translate_xy,
    translations_to_projective_transforms,
)

__all__ = ["translate", "translate_xy", "translations_to_projective_transforms"]
