"""Where the loop's results go."""
