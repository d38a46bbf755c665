"""The fixed settings of the optimisers, which both back ends follow."""

MOMENTUM = 0.9
"""Of SGD."""

BETAS = (0.9, 0.999)
"""Of AdamW."""

EPSILON = 1e-8
"""Of AdamW."""

MUON_MOMENTUM = 0.95

MUON_EPSILON = 1e-7
"""Added to the norm by which Muon divides an update."""

MUON_SCALE = 0.2
"""Times the root of a matrix's longer side, it makes Muon's update as large as AdamW's, so that they share a rate."""

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
"""`(a, b, c)` of Muon's step `X = a X + (b G + c G G) X`, where `G` is `X` times its transpose."""

NEWTON_SCHULZ_STEPS = 5
