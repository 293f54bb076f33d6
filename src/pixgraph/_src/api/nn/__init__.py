"""The layers and losses of a small convolutional network."""
