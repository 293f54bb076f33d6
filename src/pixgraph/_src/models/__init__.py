"""Stored graphs and SavedModels."""
