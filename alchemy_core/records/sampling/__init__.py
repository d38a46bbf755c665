"""Datasets: which problem each index of a split stands for."""
