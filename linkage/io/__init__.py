"""Read and write datasets and solutions."""
