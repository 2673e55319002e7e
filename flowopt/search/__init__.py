"""Search strategies. They know points and scores, never data."""
