"""A rig with no hardware: rendered scenes, lit by a projector or by flashes."""
