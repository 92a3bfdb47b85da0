"""The user's own loops, each tested as one sum."""
