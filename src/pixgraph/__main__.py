"""`python -m pixgraph`."""

from pixgraph._src.cli.main import main

main()
