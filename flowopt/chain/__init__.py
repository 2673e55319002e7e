"""The node front end: chains, operations, their evaluation and the optimizer base."""
