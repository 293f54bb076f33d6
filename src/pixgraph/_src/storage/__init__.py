"""Bytes on disk: message files, image files and atomic writes."""
