"""What all optimizer nodes have in common."""
