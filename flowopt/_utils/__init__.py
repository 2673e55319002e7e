"""Helpers that know nothing of machine learning: files, text, keys and parameter checks."""
