"""From a graph, its feeds and its fetches to a plan."""
