"""Telling one state of a plugin's code from another, and carrying it to other processes."""
