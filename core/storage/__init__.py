"""Disks and S3, folders that handfarm owns, and atomic writes."""
