"""The families of forests and boosters."""
