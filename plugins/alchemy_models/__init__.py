"""The model back ends: tuned kernels for small models on a CPU, and PyTorch for all else."""
