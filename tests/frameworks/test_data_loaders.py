"""Each worker of a DataLoader draws its own numbers."""

import numpy as np
import pytest
from recordings import DATA

import pixgraph as pg

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")  # JAX's, if another test has used it.


def brighten(image):
    return pg.image.random_brightness(image, 1.0)


class Draws:
    """Each item has a draw by each route, and the result of a loaded model."""

    def __init__(self):
        self.traced = pg.function(brighten)
        self.traced(torch.zeros(1))
        self.augment = pg.load(DATA / "models/augment/model").signatures["serving_default"]
        self.augment(torch.zeros(1, 300, 300, 3, dtype=torch.uint8))  # It starts the pool.

    def __len__(self):
        return 4

    def __getitem__(self, index):
        zero, photo = torch.zeros(1), torch.full((1, 300, 300, 3), 99, dtype=torch.uint8)
        draws = brighten(zero), self.traced(zero), pg.image.random_brightness(zero, 1.0, seed=5)
        return torch.cat(draws), self.augment(photo)["augmented"]


def epoch(dataset, context="fork", **options):
    loader = torch.utils.data.DataLoader(
        dataset, num_workers=2, multiprocessing_context=context, timeout=120, **options
    )
    draws, pictures = map(torch.cat, zip(*loader, strict=True))
    assert torch.equal(pictures[-1], dataset[0][1])
    return draws


@pytest.mark.parametrize(("context", "seed"), [("fork", None), ("fork", 0), ("spawn", 0)])
def test_no_two_draws_are_equal(context, seed):
    pg.random.set_seed(seed)
    dataset = Draws()
    draws = torch.cat([epoch(dataset, context) for _ in range(1 if context == "spawn" else 2)])
    assert all(len(set(route.tolist())) == len(draws) for route in draws.T)


def test_the_two_seeds_together_repeat_an_epoch():
    def seeded():
        pg.random.set_seed(1)
        return epoch(Draws(), generator=torch.Generator().manual_seed(2))

    assert torch.equal(seeded(), seeded())


def test_a_seed_that_a_worker_sets_gives_tensorflows_numbers():
    draws = epoch(Draws(), worker_init_fn=pg.random.set_seed)
    for worker in (0, 1):
        pg.random.set_seed(worker)
        assert float(draws[worker, 0]) == float(brighten(np.float32(0)))
