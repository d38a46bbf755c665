"""Helpers that know nothing of the product: arrays, tables, threads and wording. Any folder may import any of them."""
