"""Predictions as they come: in any form of file, with their own labels or beside gold records."""
