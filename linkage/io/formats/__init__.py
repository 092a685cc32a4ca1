"""Readers and writers of single files. `registry` lists the formats."""
