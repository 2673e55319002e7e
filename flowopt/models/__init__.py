"""The saved form of a trained chain."""
