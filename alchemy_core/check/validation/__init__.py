"""Checking specs, record files and folders."""
