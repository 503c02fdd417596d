"""How far from the camera a hand may be."""

DISTANCE_MM = (200.0, 1500.0)
"""The supported range, for the centre of a hand. Recipes draw hands in it by default."""

REACH_MM = (DISTANCE_MM[0] - 70, DISTANCE_MM[1] + 250)
"""Where readings are searched. Fingers come nearer than a hand's centre, and arms go further."""
