"""The model back ends: tuned kernels for small models on a CPU, and PyTorch for all else.

The core knows them only through `hooks.py`. `backends.py` decides which model each of them takes.
"""
