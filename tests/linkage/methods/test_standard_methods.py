"""Compare each standard method with a dense float64 statement of its equations, on small graphs."""

import networkx
import numpy as np
import polars as pl
import pytest
from scipy.special import logsumexp
from sklearn.feature_extraction.text import TfidfVectorizer

import linkage
from linkage.dataset import Split
from linkage.methods.common import random_walk
from linkage.methods.common.graphs import build_graphs
from linkage.methods.common.top_k import rank_by_matrix
from linkage.methods.method import TIE_CAP, DatasetStats, Task, keep_best
from linkage.methods.standard import bright, ione, joena
from linkage.methods.standard.declarations import JoenaParameters
from linkage.utils.progress import ignore_progress

SIZES = (70, 66)
TRAINING_COUNT = 12
GRAPH_METHODS = ["isorank", "final", "regal", "ione", "bright", "parrot", "joena"]


def build_dataset(sizes=SIZES, training_count=TRAINING_COUNT, with_features=True):
    """Build two noisy copies of one graph, in which node i matches node i. The last node is isolated."""
    rng = np.random.default_rng(0)
    edges = np.array(networkx.powerlaw_cluster_graph(sizes[0], 4, 0.5, seed=0).edges)
    words = rng.random((sizes[0], 12)) < 0.3
    networks = []
    for size in sizes:
        retained = edges[(rng.random(len(edges)) < 0.9) & (edges < size - 1).all(axis=1)]
        identities = pl.DataFrame({"id": [str(node) for node in range(size)]})
        if with_features:
            rows = words[:size] ^ (rng.random((size, 12)) < 0.05)
            identities = identities.with_columns(
                words=pl.Series(
                    ["|".join(f"w{word}" for word in np.flatnonzero(row)) or None for row in rows]
                )
            )
        edge_table = pl.DataFrame(retained.astype(str), ["from", "to"], orient="row")
        networks.append({"identities": identities, "edges": edge_table})
    dataset = linkage.dataset_from(*networks, truth=[(str(node), str(node)) for node in range(sizes[1])])
    dataset.splits["default"] = Split(
        "default", dataset.truth.select("source", "target").head(training_count)
    )
    return dataset


def build_task(dataset):
    return Task(dataset.source, dataset.target, dataset.get_split().training, ignore_progress)


@pytest.fixture(scope="module", params=[True, False], ids=["features", "plain"])
def dataset(request):
    return build_dataset(with_features=request.param)


def get_dense_inputs(dataset):
    """Return the adjacency matrices, the feature matrices or None, and H."""
    adjacencies = []
    for network in dataset.networks.values():
        matrix = np.zeros((len(network), len(network)))
        matrix[network.edges["from"], network.edges["to"]] = 1
        adjacencies.append(np.maximum(matrix, matrix.T))
    features = build_task(dataset).features
    dense_features = [matrix.toarray().astype(float) for matrix in features[1:]] if features.names else None
    prior = np.zeros(SIZES)
    prior[range(TRAINING_COUNT), range(TRAINING_COUNT)] = 1
    return adjacencies, dense_features, prior


def compute_scores(dataset, method, **parameters):
    rankings = linkage.link(dataset, method, top_k=1000, **parameters).rankings
    scores = np.zeros((len(dataset.source), len(dataset.target)))
    scores[rankings["source"], rankings["target"]] = rankings["score"]
    return scores


def normalize(matrix):
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-300)


def build_transitions(adjacency):
    return adjacency / adjacency.sum(axis=1, keepdims=True).clip(1)


def solve_walks(adjacency, restart=0.15):
    identity = np.eye(len(adjacency))
    system = identity - (1 - restart) * build_transitions(adjacency).T
    return np.linalg.solve(system, restart * identity[:, :TRAINING_COUNT])


def compute_gromov_wasserstein(costs, plan):
    source_terms = costs[0] ** 2 @ plan.sum(axis=1)
    return source_terms[:, None] + costs[1] ** 2 @ plan.sum(axis=0) - 2 * costs[0] @ plan @ costs[1].T


def run_sinkhorn(plan, cost, temperature, potential):
    for _ in range(5):
        row_potential = -np.log(SIZES[0]) - logsumexp(potential - cost / temperature, axis=1, keepdims=True)
        potential[:] = -np.log(SIZES[1]) - logsumexp(row_potential - cost / temperature, axis=0)
    return 0.05 * plan + 0.95 * np.exp(row_potential + potential - cost / temperature)


def assert_gradient_matches(compute_loss, values, gradient):
    """Compare `gradient` with a central difference of `compute_loss` along its own and a random direction."""
    for direction in (gradient, np.random.default_rng(0).normal(size=gradient.shape)):
        step = 1e-6 * direction.astype(float) / np.linalg.norm(direction)
        slope = (compute_loss(values + step) - compute_loss(values - step)) / 2
        assert slope == pytest.approx(np.vdot(gradient, step), abs=2e-9 * float(np.linalg.norm(gradient)))


def test_tfidf_equals_scikit_learn():
    names = [("Roy_Lee87", "Roy Lee"), ("ann", None), (None, "李明"), (None, None), ("x", "Ánn  Lee")]
    identities = pl.DataFrame(names, ["username", "name"], orient="row").with_row_index("id")
    dataset = linkage.dataset_from({"identities": identities}, {"identities": identities.reverse()}, [(0, 0)])
    usernames = ["roylee87", "ann", "", "", "x"]
    display_names = ["roylee", "", "李明", "", "annlee"]
    texts = usernames + usernames[::-1] + display_names + display_names[::-1]
    name_vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4)).fit_transform(texts).toarray()
    vectors = normalize(name_vectors[:10] + name_vectors[10:])
    assert compute_scores(dataset, "tfidf") == pytest.approx(vectors[:5] @ vectors[5:].T, abs=1e-6)


def test_cosine_of_numbers_categories_and_lists():
    columns = ["id", "age", "city", "tags"]
    source = pl.DataFrame([("a", "2", "Oslo", "x|y"), ("b", "-1", "Lima", None)], columns, orient="row")
    target = pl.DataFrame([("c", "2", "Oslo", "y"), ("d", None, "Lima", "x")], columns, orient="row")
    dataset = linkage.dataset_from({"identities": source}, {"identities": target}, [("a", "c")])
    features = Task(dataset.source, dataset.target, dataset.truth, ignore_progress).features
    expected = normalize(features.source.toarray()) @ normalize(features.target.toarray()).T
    assert expected.min() < 0
    assert compute_scores(dataset, "cosine") == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("max_exact_entries", [10**9, 0], ids=["dense", "sparse"])
def test_isorank_solves_its_equation(dataset, monkeypatch, max_exact_entries):
    monkeypatch.setattr(random_walk, "MAX_EXACT_ENTRIES", max_exact_entries)
    adjacencies, _, prior = get_dense_inputs(dataset)
    source, target = map(build_transitions, adjacencies)
    expected = prior
    for _ in range(60):
        expected = 0.4 * source.T @ expected @ target + 0.6 * prior
    assert compute_scores(dataset, "isorank") == pytest.approx(expected, abs=1e-5)


def test_truncated_walks_drop_only_small_entries(dataset, monkeypatch):
    monkeypatch.setattr(random_walk, "MAX_EDGE_VISITS", 10_000)
    graph = build_graphs(build_task(dataset))[0]
    exact = solve_walks(get_dense_inputs(dataset)[0][0])
    assert random_walk.compute_restart_walks(graph, 0.15) == pytest.approx(exact, abs=1e-4)
    truncated = random_walk.compute_restart_walks(graph, 0.15, exact=False).toarray()
    assert 0 < np.count_nonzero(truncated) < np.count_nonzero(exact)
    assert (truncated <= exact + 1e-6).all()
    assert (normalize(truncated.T) * normalize(exact.T)).sum(axis=1).min() > 0.9


def test_final_solves_its_equation(dataset):
    (source, target), features, prior = get_dense_inputs(dataset)
    similarities = normalize(features[0]) @ normalize(features[1]).T if features else np.ones(SIZES)
    degrees = similarities * (source @ similarities @ target)
    weights = similarities / np.sqrt(np.where(degrees > 0, degrees, np.inf))
    expected = prior
    for _ in range(60):
        expected = 0.5 * weights * (source @ (weights * expected) @ target) + 0.5 * prior
    assert compute_scores(dataset, "final") == pytest.approx(expected, abs=1e-4)


def test_regal_follows_its_definition(dataset):
    adjacencies, features, _ = get_dense_inputs(dataset)
    structure = np.zeros((sum(SIZES), 8))
    for offset, adjacency in zip((0, SIZES[0]), adjacencies, strict=True):
        graph = networkx.from_numpy_array(adjacency)
        for node in graph:
            for reached, hop in networkx.single_source_shortest_path_length(graph, node, 2).items():
                structure[offset + node, int(np.log2(max(graph.degree[reached], 1)))] += 0.01**hop
    landmarks = np.random.default_rng(5).choice(len(structure), int(10 * np.log2(len(structure))), False)
    distances = np.linalg.norm(structure[:, None] - structure[landmarks], axis=2)
    if features:
        distances += (np.vstack(features)[:, None] != np.vstack(features)[landmarks]).sum(axis=2)
    vectors, values, _ = np.linalg.svd(np.linalg.pinv(np.exp(-distances[landmarks])))
    embeddings = normalize(np.exp(-distances) @ vectors * np.sqrt(values))
    expected = embeddings[: SIZES[0]] @ embeddings[SIZES[0] :].T
    assert compute_scores(dataset, "regal", seed=5) == pytest.approx(expected, abs=1e-6)


def test_an_ione_step_is_the_gradient_of_its_objective():
    parameters = np.random.default_rng(0).normal(0, 0.5, (3, 6, 8)).astype(np.float32)

    def compute_objective(values):
        vectors, inputs, outputs = values
        logits = [vectors[0] @ inputs[1], vectors[1] @ outputs[0]]
        logits += [*(-inputs[[3, 5]] @ vectors[0]), *(-outputs[[3, 5]] @ vectors[1])]
        return -np.logaddexp(0, -np.array(logits)).sum()

    updated = parameters.copy()
    ione.train_on_samples(updated[0], updated[1:], np.array([[0, 1, 3, 5]], np.int32), 1.0)
    assert_gradient_matches(compute_objective, parameters.astype(float), updated - parameters)


def apply_layer(weights, inputs):
    return inputs @ weights[:-1] + weights[-1]


def assert_layer_gradients_match(layers, compute_loss):
    weights = [layer.weights.astype(float) for layer in layers]
    for index, layer in enumerate(layers):
        assert_gradient_matches(
            lambda values, index=index: compute_loss([*weights[:index], values, *weights[index + 1 :]]),
            weights[index],
            layer.gradient,
        )


def test_bright_descends_the_gradient_of_its_margin_loss(dataset):
    adjacencies, features, _ = get_dense_inputs(dataset)
    walks = [solve_walks(adjacency) for adjacency in adjacencies]

    def embed(weights, side):
        position = normalize(apply_layer(weights[0], walks[side]))
        if not features:
            return position
        looped = adjacencies[side] + np.eye(SIZES[side])
        smoothing = looped / np.sqrt(np.outer(looped.sum(axis=0), looped.sum(axis=0)))
        content = smoothing @ apply_layer(weights[2], smoothing @ apply_layer(weights[1], features[side]))
        return normalize(apply_layer(weights[3], np.hstack([position, normalize(content)])))

    def compute_loss(weights):
        distances = 1 - embed(weights, 0) @ embed(weights, 1).T
        positives = distances.diagonal()[:TRAINING_COUNT, None]
        negatives = [np.sort(matrix[:TRAINING_COUNT])[:, :9] for matrix in (distances, distances.T)]
        return sum(np.maximum(0, 10 + positives - nearest).mean() for nearest in negatives)

    graphs = build_graphs(build_task(dataset), use_features=True)
    encoder = bright.Encoder(graphs[0], 16, np.random.default_rng(0))
    outputs = [
        encoder.encode(matrix.astype(np.float32), graph.features, bright.build_smoothing_matrix(graph))
        for graph, matrix in zip(graphs, walks, strict=True)
    ]
    embeddings = [embedding for embedding, _ in outputs]
    gradients = bright.compute_loss_gradients(embeddings, [graph.anchors for graph in graphs], 9)
    for (_, backpropagate), gradient in zip(outputs, gradients, strict=True):
        backpropagate(gradient)
    assert_layer_gradients_match(encoder.layers, compute_loss)


def test_parrot_follows_its_equations(dataset, monkeypatch):
    monkeypatch.setattr(random_walk, "TOLERANCE", 1e-7)
    adjacencies, features, prior = get_dense_inputs(dataset)
    walks = [normalize(solve_walks(adjacency)) for adjacency in adjacencies]
    features = [normalize(matrix) for matrix in features] if features else walks
    source, target = (build_transitions(matrix + ~matrix.any(axis=1)[:, None]) for matrix in adjacencies)
    node_cost = (0.5 * np.exp(-walks[0] @ walks[1].T) + np.exp(-features[0] @ features[1].T)) * (1 - prior)
    cost = node_cost
    for _ in range(80):
        cost = 1.15 * node_cost + 0.85 * 0.75 * source @ cost @ target.T
    edge_costs = [
        adjacency * np.exp(-rows @ rows.T) for adjacency, rows in zip(adjacencies, features, strict=True)
    ]
    plan = np.full(SIZES, 1 / prior.size)
    potential = np.zeros(SIZES[1])
    accepted = None
    for _ in range(10):
        proposed = 0.25 * cost + 1e-4 * prior.size * compute_gromov_wasserstein(edge_costs, plan)
        proposed -= 5e-3 * np.log(source.T @ plan @ target) + 5e-4 * np.log(prior + 1e-6)
        if accepted is None or np.vdot(plan, proposed) <= np.vdot(plan, accepted):
            accepted = proposed
        plan = run_sinkhorn(plan, accepted - 5e-4 * np.log(plan), 6e-3, potential)
    scores = compute_scores(dataset, "parrot", gamma=0.75, edge_weight=1e-4, anchor_floor=1e-6)
    assert scores == pytest.approx(plan, abs=2e-5)


def test_a_joena_epoch_follows_its_equations(dataset):
    adjacencies, features, _ = get_dense_inputs(dataset)
    inputs = [solve_walks(adjacency) for adjacency in adjacencies]
    if features:
        inputs = [np.hstack(matrices) for matrices in zip(features, inputs, strict=True)]
    edge_weight = 0.3 / 0.7 * np.sqrt(min(SIZES))

    def compute_total_cost(weights, shifted_plan):
        hidden = [np.hstack([rows, np.maximum(apply_layer(weights[0], rows), 0)]) for rows in inputs]
        embeddings = [normalize(apply_layer(weights[1], rows)) for rows in hidden]
        costs = [
            matrix * np.exp(-rows @ rows.T) for matrix, rows in zip(adjacencies, embeddings, strict=True)
        ]
        node_cost = np.exp(-embeddings[0] @ embeddings[1].T)
        return node_cost + edge_weight * compute_gromov_wasserstein(costs, shifted_plan)

    def compute_loss(weights, threshold):
        return np.vdot(compute_total_cost(weights, plan - threshold), plan - threshold)

    encoder = joena.Encoder(inputs[0].shape[1], 16, np.random.default_rng(0))
    initial_weights = [layer.weights.astype(float) for layer in encoder.layers]
    threshold = 1 / np.prod(SIZES)
    plan = np.full(SIZES, threshold)
    potential = np.zeros(SIZES[1])
    for _ in range(10):
        plan = run_sinkhorn(plan, compute_total_cost(initial_weights, plan - threshold), 1e-2, potential)

    objective = joena.Objective(*build_graphs(build_task(dataset)), JoenaParameters(alpha=0.3, gamma=1e-2))
    outputs = [encoder.encode([matrix.astype(np.float32)]) for matrix in inputs]
    objective.set_embeddings([embedding for embedding, _ in outputs])
    assert objective.solve_transport() == pytest.approx(plan, abs=2e-5)
    plan = objective.plan.astype(float)
    objective.update_threshold()
    thresholds = threshold * np.arange(3)
    parabola = np.polyfit(thresholds, [compute_loss(initial_weights, value) for value in thresholds], 2)
    expected_threshold = 0.95 * threshold - 0.05 * parabola[1] / (2 * parabola[0])
    assert objective.threshold == pytest.approx(expected_threshold, rel=1e-4)
    for (_, backpropagate), gradient in zip(outputs, objective.compute_gradients(), strict=True):
        backpropagate(gradient)
    assert_layer_gradients_match(encoder.layers, lambda weights: compute_loss(weights, expected_threshold))


@pytest.mark.parametrize("top_k", [1, 5, 1000])
def test_block_ranking_truncates_lists_as_keep_best_does(top_k):
    dataset = build_dataset((2 * TIE_CAP, 2 * TIE_CAP), with_features=False)
    task = build_task(dataset)
    scores = np.zeros((2 * TIE_CAP, 2 * TIE_CAP), np.float32)
    rng = np.random.default_rng(0)
    for row, levels in enumerate([1, 2, 3, 40, 10_000]):
        scores[row] = rng.integers(levels + 1, size=2 * TIE_CAP)
    scores[5] = 1
    scores[5, 100] = 2
    sources, targets = np.nonzero(scores)
    candidates = pl.DataFrame({"source": sources, "target": targets, "score": scores[sources, targets]})
    expected = keep_best(candidates.cast({"target": pl.UInt32}), task.training, top_k)
    assert rank_by_matrix(task, scores, top_k).rows() == expected.rows()


@pytest.mark.parametrize("method", GRAPH_METHODS)
def test_a_method_is_seeded_reports_progress_and_beats_chance(method):
    dataset = build_dataset((200, 190), training_count=60)
    parameters = {"epochs": 3} if method in ("ione", "joena", "bright") else {}
    fractions = []
    solution = linkage.link(
        dataset, method, None, lambda fraction, _: fractions.append(fraction), **parameters
    )
    assert solution.rankings.equals(linkage.link(dataset, method, **parameters).rankings)
    assert len(fractions) > 1 and fractions == sorted(fractions)
    assert linkage.score(dataset, solution).metrics["hits@10"] > 4 * 10 / 130
    assert solution.details.get("held-out pairs") == {"joena": 12, "bright": 48}.get(method)


@pytest.mark.parametrize("method", GRAPH_METHODS)
def test_a_method_runs_on_one_edge_and_one_training_pair(method):
    dataset = linkage.dataset_from(networkx.path_graph(2), networkx.path_graph(2), [(0, 0), (1, 1)])
    dataset.splits["default"] = Split("default", dataset.truth.select("source", "target").head(1))
    parameters = {"epochs": 2} if method in ("ione", "joena", "bright") else {}
    assert linkage.score(dataset, linkage.link(dataset, method, **parameters)).metrics["prec@1"] == 1


@pytest.mark.parametrize("method", ["final", "parrot", "joena"])
def test_a_dense_method_rejects_a_dataset_that_exceeds_memory(method):
    sizes = {"source": 2_000_000, "target": 2_000_000}
    stats = DatasetStats({side: {"edges": size} for side, size in sizes.items()}, 10, sizes)
    assert "GB of memory" in linkage.METHODS[method].get_unmet_requirement(stats)


JOENA_AUTHORS = {
    "douban": {},
    "cora": {"alpha": 0.3, "gamma": 5e-4},
    "phone-email": {"alpha": 0.72, "gamma": 1e-2, "initial_threshold": 0.5, "epochs": 100},
}
# Prec@1 of PlanetAlign on douban, cora, phone-email and foursquare-twitter, where it was measured.
REFERENCE_RESULTS = {
    "isorank": (0.199, 0.250, 0.035, 0.024),
    "final": (0.535, 0.751, 0.045, 0.055),
    "regal": (0.061, 0.312),
    "bright": (0.30,),
    "parrot": (0.677, 0.960, 0.286, 0.067),
    "joena": (0.761, 0.992, 0.294),
}
REFERENCE_DATASETS = ("douban", "cora", "phone-email", "foursquare-twitter")
REFERENCE_CASES = [
    *(
        (method, name, {}, expected)
        for method, results in REFERENCE_RESULTS.items()
        for name, expected in zip(REFERENCE_DATASETS, results, strict=False)
    ),
    ("tfidf", "twitter-lastfm", {}, 0.87),
    ("cosine", "cora", {}, 0.99),
    *(
        ("joena", name, JOENA_AUTHORS[name] | {"early_stopping": False}, expected)
        for name, expected in zip(JOENA_AUTHORS, REFERENCE_RESULTS["joena"], strict=True)
    ),
]


@pytest.mark.long
@pytest.mark.parametrize(("method", "name", "parameters", "expected"), REFERENCE_CASES)
def test_a_method_reaches_its_reference_result(benchmarks_directory, method, name, parameters, expected):
    dataset = linkage.read_dataset(benchmarks_directory / name)
    solution = linkage.link(dataset, method, **parameters)
    assert linkage.score(dataset, solution).metrics["prec@1"] >= expected - 0.03
