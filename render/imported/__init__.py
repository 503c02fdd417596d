"""Reading what users bring: tables of poses, rigged hands and objects."""
