"""Detecting moving gestures in an uncut stream of joints."""
