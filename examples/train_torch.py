"""Train a PyTorch network with pixgraph's augmentation, and TensorFlow 1's resize inside it.

It learns to tell squares from crosses, at any angle and in any colour, from one drawing of each.

    python examples/train_torch.py
"""

import torch
from torch import nn

import pixgraph as pg

SIDE = 32


@pg.function  # One fused pass. Each worker of the loader draws its own numbers.
def augment(image: torch.Tensor) -> torch.Tensor:
    x = pg.image.convert_image_dtype(image, pg.float32)
    x = pg.addons.image.rotate(x, pg.random.uniform([], -3.14, 3.14), "bilinear")
    x = pg.image.random_crop(x, [56, 56, 3])
    return pg.image.random_hue(pg.image.resize(x, [SIDE, SIDE]), 0.5)


class Shapes(torch.utils.data.Dataset):
    def __init__(self) -> None:
        self.drawings = torch.zeros(2, 64, 64, 3, dtype=torch.uint8)
        square, cross = self.drawings[..., 0]
        square[20:44, 20:44] = cross[28:36, 12:52] = cross[12:52, 28:36] = 255

    def __len__(self) -> int:
        return 640

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        label = index % 2
        return augment(self.drawings[label]).permute(2, 0, 1), label


class LegacyResize(nn.Module):
    """What a network from TensorFlow 1 expects, and `interpolate` has no mode for."""

    def __init__(self, size: list[int]) -> None:
        super().__init__()
        self.size = size

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return pg.compat.v1.image.resize_bilinear(x.movedim(1, 3), self.size).movedim(3, 1)


def train(epochs: int, workers: int = 0) -> float:
    """Return the accuracy of the last epoch, all of whose pictures are new to the network."""
    torch.manual_seed(0)
    pg.random.set_seed(0)
    network = nn.Sequential(
        *(nn.Conv2d(3, 8, 5), nn.ReLU(), LegacyResize([12, 12])),
        *(nn.Conv2d(8, 16, 5), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(16, 2)),
    )
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    loader = torch.utils.data.DataLoader(Shapes(), 16, shuffle=True, num_workers=workers)
    for epoch in range(epochs):
        right = 0
        for images, labels in loader:
            scores = network(images)
            optimiser.zero_grad()
            nn.functional.cross_entropy(scores, labels).backward()
            optimiser.step()
            right += int((scores.argmax(1) == labels).sum())
        print(f"Epoch {epoch + 1}: {right / len(loader.dataset):.0%} right")
    return right / len(loader.dataset)


if __name__ == "__main__":
    train(epochs=3, workers=2)
