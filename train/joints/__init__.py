"""Training the reader of tracked joints."""
