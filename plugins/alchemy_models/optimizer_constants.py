"""The fixed settings of the optimisers, which both back ends follow."""

MOMENTUM = 0.9
"""Of SGD."""

BETAS = (0.9, 0.999)
"""Of AdamW."""

EPSILON = 1e-8
"""Of AdamW."""
