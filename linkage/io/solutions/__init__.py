"""Read a solution from a table, a score matrix or two embeddings."""
