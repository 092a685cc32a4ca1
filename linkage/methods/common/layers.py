"""Neural network layers with explicit gradients, and the Adam optimiser."""

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from linkage.methods.common.matrices import Matrix, multiply_matrices
from linkage.utils.arrays import Array


class Linear:
    """An affine layer that accumulates its gradient, since both networks share it."""

    def __init__(self, input_size: int, output_size: int, rng: Generator) -> None:
        bound = 1 / np.sqrt(input_size)
        # The last row is the bias.
        self.weights = rng.uniform(-bound, bound, (input_size + 1, output_size)).astype(np.float32)
        self.gradient = np.zeros_like(self.weights)

    def forward(self, *inputs: Matrix) -> Array:
        """Return the output for the concatenated columns of `inputs`."""
        blocks = zip(inputs, self._split_rows(self.weights, inputs), strict=True)
        return sum((multiply_matrices(matrix, weights) for matrix, weights in blocks), self.weights[-1])

    def accumulate_gradient(self, output_gradient: Array, *inputs: Matrix) -> None:
        """Add the gradient of the weights for the call `forward(*inputs)`."""
        for matrix, gradient in zip(inputs, self._split_rows(self.gradient, inputs), strict=True):
            transposed = matrix.T if isinstance(matrix, np.ndarray) else csr_array(matrix.T)
            gradient += multiply_matrices(transposed, output_gradient)
        self.gradient[-1] += output_gradient.sum(axis=0)

    def compute_input_gradient(self, output_gradient: Array, first_column: int = 0) -> Array:
        """Return the gradient of the input columns from `first_column` on."""
        return output_gradient @ self.weights[first_column:-1].T

    @staticmethod
    def _split_rows(array: Array, inputs: tuple[Matrix, ...]) -> list[Array]:
        return np.split(array, np.cumsum([matrix.shape[1] for matrix in inputs]))[:-1]


class UnitRows:
    """Scale each row of `values` to unit length."""

    def __init__(self, values: Array) -> None:
        self._lengths = np.sqrt(np.einsum("ij,ij->i", values, values)).clip(1e-12)[:, None]
        self.output = values / self._lengths

    def compute_input_gradient(self, output_gradient: Array) -> Array:
        """Return the gradient of `values`."""
        radial = np.einsum("ij,ij->i", output_gradient, self.output)[:, None]
        return (output_gradient - radial * self.output) / self._lengths


class Adam:
    """The optimiser of Kingma and Ba (ICLR 2015), with its default decay rates."""

    def __init__(self, parameters: list[Array], learning_rate: float) -> None:
        self._parameters = parameters
        self._learning_rate = learning_rate
        self._means = [np.zeros_like(values) for values in parameters]
        self._variances = [np.zeros_like(values) for values in parameters]
        self._step_count = 0

    def apply_gradients(self, gradients: list[Array]) -> None:
        """Update the parameters in place, and reset `gradients` to zero."""
        self._step_count += 1
        step_size = self._learning_rate / (1 - 0.9**self._step_count)
        variance_correction = 1 - 0.999**self._step_count
        state = zip(self._parameters, gradients, self._means, self._variances, strict=True)
        for values, gradient, mean, variance in state:
            mean += 0.1 * (gradient - mean)
            variance += 0.001 * (gradient**2 - variance)
            values -= step_size * mean / (np.sqrt(variance / variance_correction) + 1e-8)
            gradient[:] = 0
