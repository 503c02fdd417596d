"""The corpus format: its layout, its shards and its reader."""
