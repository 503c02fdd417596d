"""Writing a corpus in the formats that other tools read."""
