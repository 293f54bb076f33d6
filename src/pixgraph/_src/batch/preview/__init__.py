"""A contact sheet of a job's inputs beside their outputs, drawn from the stored results alone."""

from pixgraph._src.batch.preview.sheet import MOST_ROWS, contact_sheet

__all__ = ["MOST_ROWS", "contact_sheet"]
