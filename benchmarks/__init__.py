"""Speed, memory and accuracy measurements. Run each from the repository root: ``python -m benchmarks.NAME``."""
