"""Reading hands from the joints that a tracker reports."""
