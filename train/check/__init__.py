"""Checking a recipe before any corpus is generated."""
