"""Convert the MATLAB file on stdin to NumPy files. Usage: _mat_subprocess.py OUTPUT_DIRECTORY VARIABLE...

Each variable is saved under its index in the argument list.
"""

import io
import sys
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.io import loadmat

if __name__ == "__main__":
    output_directory, *names = sys.argv[1:]
    variables = loadmat(io.BytesIO(sys.stdin.buffer.read()), variable_names=names, spmatrix=False)
    for index, name in enumerate(names):
        with Path(output_directory, str(index)).open("wb") as file:
            if sparse.issparse(variables[name]):
                sparse.save_npz(file, variables[name], compressed=False)
            else:
                np.save(file, variables[name], allow_pickle=False)
