"""A stochastic edit model of names, fitted to matching pairs.

A transducer reads an input name. At each symbol it substitutes a symbol, deletes the symbol, or inserts a
symbol before it, with probabilities that depend on the symbol and its two neighbours. The probabilities are
fitted by expectation maximisation, as in Ristad and Yianilos (1998).
"""

import numpy as np
from numba import njit

from linkage.signals.names.ngrams import ALPHABET_SIZE, MAX_ENCODED_LENGTH, EncodedNames
from linkage.utils.arrays import Array, KeyArray

# Action s substitutes symbol s, and ALPHABET_SIZE + s inserts it. Action 0 deletes, or stops at the end.
ACTION_COUNT = 2 * ALPHABET_SIZE
# The pseudo-count with which a context's distribution is smoothed toward that of a shorter context.
_BACKOFF_WEIGHT = 12.0
_ITERATIONS = 4


def fit_edit_model(inputs: EncodedNames, outputs: EncodedNames, output_surprisals: Array) -> Array:
    """Return the action probabilities, indexed by previous symbol, current symbol, next symbol and action.

    `output_surprisals` is the total surprisal of each output name. It gives the likelihood that a pair of
    names is unrelated, which reduces that pair's weight.
    """
    prior = np.full((ALPHABET_SIZE, ACTION_COUNT), 0.002)
    prior[:, 0] = 0.05
    np.fill_diagonal(prior, 0.8)
    prior /= prior.sum(axis=1, keepdims=True)
    model = np.broadcast_to(prior[None, :, None], (ALPHABET_SIZE, ALPHABET_SIZE, ALPHABET_SIZE, ACTION_COUNT))
    model = np.ascontiguousarray(model, np.float32)
    if not len(output_surprisals):
        return model
    for _ in range(_ITERATIONS):
        left_counts, right_counts = _count_actions(
            *inputs, *outputs, output_surprisals.astype(np.float64), model
        )
        context_free = _smooth_counts(left_counts.sum(axis=0), prior)
        left_context = _smooth_counts(left_counts, context_free[None])
        right_context = _smooth_counts(right_counts, context_free[:, None])
        model = (left_context / context_free).astype(np.float32)[:, :, None] * right_context.astype(
            np.float32
        )
        model /= model.sum(axis=-1, keepdims=True)
    return model


def compute_log_probabilities(
    model: Array, inputs: EncodedNames, outputs: EncodedNames, input_rows: KeyArray, output_rows: KeyArray
) -> Array:
    """Return log P(name `output_rows[i]` | name `input_rows[i]`) for each i, or 0 if either is empty."""
    return _compute_log_probabilities(model, *inputs, *outputs, input_rows, output_rows)


def _smooth_counts(counts: Array, backoff: Array) -> Array:
    return (counts + _BACKOFF_WEIGHT * backoff) / (counts.sum(axis=-1, keepdims=True) + _BACKOFF_WEIGHT)


@njit(nogil=True, cache=True, inline="always")
def _get_action_probabilities(model: Array, name: Array, index: int) -> Array:
    return model[name[index], name[index + 1], name[min(index + 2, MAX_ENCODED_LENGTH + 1)]]


@njit(nogil=True, cache=True, fastmath=True)
def _run_forward_pass(
    model: Array, input_name: Array, input_length: int, output_name: Array, output_length: int, forward: Array
) -> float:
    """Return P(output | input). Set `forward[i, j]` to the probability of reading i and writing j symbols."""
    for j in range(output_length + 1):
        forward[0, j] = j == 0
    for i in range(input_length + 1):
        actions = _get_action_probabilities(model, input_name, i)
        probability = forward[i, 0]
        forward[i + 1, 0] = probability * actions[0]
        for j in range(1, output_length + 1):
            substitution = probability * actions[output_name[j]]
            probability = forward[i, j] + probability * actions[ALPHABET_SIZE + output_name[j]]
            forward[i, j] = probability
            forward[i + 1, j] = substitution + probability * actions[0]
    return (
        forward[input_length, output_length] * _get_action_probabilities(model, input_name, input_length)[0]
        + 1e-300
    )


@njit(nogil=True, cache=True)
def _compute_log_probabilities(
    model: Array,
    input_codes: Array,
    input_lengths: Array,
    output_codes: Array,
    output_lengths: Array,
    input_rows: KeyArray,
    output_rows: KeyArray,
) -> Array:
    forward = np.zeros((MAX_ENCODED_LENGTH + 2, MAX_ENCODED_LENGTH + 2))
    log_probabilities = np.zeros(len(input_rows), np.float32)
    for pair in range(len(input_rows)):
        i = input_rows[pair]
        j = output_rows[pair]
        if input_lengths[i] and output_lengths[j]:
            log_probabilities[pair] = np.log(
                _run_forward_pass(
                    model, input_codes[i], input_lengths[i], output_codes[j], output_lengths[j], forward
                )
            )
    return log_probabilities


@njit(nogil=True, cache=True)
def _count_actions(
    input_codes: Array,
    input_lengths: Array,
    output_codes: Array,
    output_lengths: Array,
    output_surprisals: Array,
    model: Array,
) -> tuple[Array, Array]:
    """Return the expected action counts by (previous, current) symbol and by (current, next) symbol."""
    left_counts = np.zeros((ALPHABET_SIZE, ALPHABET_SIZE, ACTION_COUNT))
    right_counts = np.zeros((ALPHABET_SIZE, ALPHABET_SIZE, ACTION_COUNT))
    forward = np.zeros((MAX_ENCODED_LENGTH + 2, MAX_ENCODED_LENGTH + 2))
    for pair in range(len(input_codes)):
        input_name = input_codes[pair]
        output_name = output_codes[pair]
        input_length = input_lengths[pair]
        output_length = output_lengths[pair]
        likelihood = _run_forward_pass(model, input_name, input_length, output_name, output_length, forward)
        backward = np.zeros((input_length + 2, output_length + 2))
        backward[input_length + 1, output_length] = 1 / (likelihood + np.exp(-output_surprisals[pair]))
        for i in range(input_length, -1, -1):
            actions = _get_action_probabilities(model, input_name, i)
            for j in range(output_length, -1, -1):
                symbol = np.int64(output_name[j + 1])
                for action, continuation in (
                    (0, backward[i + 1, j]),
                    (symbol, backward[i + 1, j + 1] if i < input_length else 0.0),
                    (ALPHABET_SIZE + symbol, backward[i, j + 1]),
                ):
                    backward[i, j] += actions[action] * continuation
                    count = forward[i, j] * actions[action] * continuation
                    left_counts[input_name[i], input_name[i + 1], action] += count
                    right_counts[
                        input_name[i + 1], input_name[min(i + 2, MAX_ENCODED_LENGTH + 1)], action
                    ] += count
    return left_counts, right_counts
