"""Keeps finished fits on disk, so that an interrupted search resumes."""
