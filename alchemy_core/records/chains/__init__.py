"""Computing chains in batches: what is asked, what is true and what is shown.

All of it is arrays of numbers. Nothing here knows how a record is spelled.
"""
