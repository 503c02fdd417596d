"""The `handfarm` command."""
