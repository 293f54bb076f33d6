"""The implementation. Nothing in here is public; see docs/architecture.md for the layers."""
