"""What surrounds a hand: bodies, rooms, other hands and held objects."""
