"""The kernel that the model in vignette/ needs. Pass this file as `--plugin`."""

import numpy as np

import pixgraph as pg


@pg.register_kernel("Studio>Vignette")
def studio_vignette(images, *, strength):
    y, x = (np.linspace(-1, 1, size) for size in images.shape[1:3])
    return images * (1 - strength * (y[:, None] ** 2 + x**2) / 2)[..., None]
