"""From a model to another format: `pixgraph convert`."""
