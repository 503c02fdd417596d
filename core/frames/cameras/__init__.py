"""Camera files, in the dialects that other programs write."""
