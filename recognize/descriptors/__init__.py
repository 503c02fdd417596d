"""Descriptors: the second stage, which turns a hand into a vector."""
