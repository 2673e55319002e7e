"""Scores chains of nodes on folds, and never computes the same thing twice.

It imports nothing, because a new worker process imports it before it can answer.
"""
