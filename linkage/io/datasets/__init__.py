"""Read a dataset from the files of any supported layout, and write one in the folder format."""
