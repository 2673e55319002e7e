"""What a run found, for people: the facts, the figures and the page."""
