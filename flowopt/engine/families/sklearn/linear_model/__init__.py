"""The families of linear models."""
