"""Sources of live and recorded frames."""
