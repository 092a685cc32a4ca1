"""A model that needs only NumPy: score each pair by the training pairs among its neighbours."""

import sys

import numpy as np

arrays_path, output_path = sys.argv[1:]
arrays = np.load(arrays_path)
profiles = []
for column, side in enumerate(("source", "target")):
    size = len(arrays[f"{side}_ids"])
    adjacency = np.zeros((size, size), np.float32)
    rows, columns = arrays[f"{side}_edge_index"]
    adjacency[rows, columns] = 1
    adjacency[columns, rows] = 1
    # Column j says whether an identity is a neighbour of training pair j.
    profile = adjacency[:, arrays["train_pairs"][:, column]]
    profiles.append(profile / np.linalg.norm(profile, axis=1, keepdims=True).clip(1))
np.save(output_path, profiles[0] @ profiles[1].T)
