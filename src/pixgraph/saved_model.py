"""SavedModels, as in `tf.saved_model`. `pg.save` writes one."""

from pixgraph._src.models.loading import load
from pixgraph._src.models.signatures import DEFAULT_SERVING_SIGNATURE_DEF_KEY, SERVING, TRAINING

__all__ = ["DEFAULT_SERVING_SIGNATURE_DEF_KEY", "SERVING", "TRAINING", "load"]
