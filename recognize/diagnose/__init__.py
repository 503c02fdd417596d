"""Telling from unlabelled frames whether handfarm will work with a camera, and if not, why."""
