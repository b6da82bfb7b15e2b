"""Each piece of work, as simnet and its peers do it, and how to check that they agree."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import implicit
import irspack
import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp
import similaripy
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits

import simnet as sn
from simnet.networks.network import Network

K, N = 100, 20
Job = Callable[[], Any]


@dataclass
class Case:
    """`digest` turns each side's result into numbers that must agree within `tolerance`.

    A peer that does only a part of the work has its time multiplied by `scale`.
    """

    ours: Job
    peers: dict[str, Job]
    digest: Callable[[Any], Any] | None = None
    peer_digest: Callable[[Any], Any] | None = None
    tolerance: float = 1e-4
    scale: float = 1.0


@dataclass
class Inputs:
    """One data set in the form that each side takes. Making these is not timed."""

    train: sn.Interactions
    test: sn.Interactions
    threads: int
    quiet: dict[str, Any] = field(init=False)

    def __post_init__(self) -> None:
        self.links = sp.csr_matrix(self.train.matrix, dtype=np.float32)
        self.quiet = dict(verbose=False, format_output="csr", num_threads=self.threads)

    def fresh(self) -> sn.Interactions:
        """The data with nothing derived yet, so that simnet pays for its transpose each time."""
        return replace(self.train)

    @cached_property
    def adjacency(self) -> sp.csr_array:
        return sn.user_adjacency(self.train, k=K)

    @cached_property
    def graph(self) -> nx.DiGraph:
        return sn.user_network(self.train, k=K, self_loops=True)


def strengths(matrix: Any) -> Any:
    """Each row's sum over its K best others: the same whichever way ties fall."""
    matrix = sp.csr_array(matrix, dtype=np.float64)
    matrix = (matrix - sp.diags_array(matrix.diagonal())).tocsr()
    return [np.sort(row)[-K:].sum() for row in np.split(matrix.data, matrix.indptr[1:-1])]


def unit_rows(links: Any) -> Any:
    return implicit.nearest_neighbours.normalize(links).tocsr().astype(np.float32)


def similarities(given: Inputs) -> Iterator[tuple[str, Callable[[], Case]]]:
    links, quiet = given.links, given.quiet

    def topn() -> Any:
        unit = unit_rows(links)
        return sp_matmul_topn(unit, unit.T.tocsr(), K + 1, n_threads=given.threads)

    def by_implicit() -> Any:
        model = implicit.nearest_neighbours.CosineRecommender(K + 1, given.threads)
        model.fit(links.T.tocsr(), show_progress=False)
        return model.similarity

    def case(rule: dict[str, Any], peer: Job, **others: Job) -> Case:
        return Case(
            lambda: sn.user_adjacency(given.fresh(), **rule),
            {"similaripy": peer, **others},
            strengths,
        )

    def by_similaripy(name: str, **options: Any) -> Job:
        return partial(getattr(similaripy, name), links, **({"k": K + 1} | quiet | options))

    def diffusion() -> Any:
        k_u, k_i = (np.maximum(np.asarray(links.sum(axis)).ravel(), 1) for axis in (1, 0))
        sides = links @ sp.diags(1 / k_i), (sp.diags(1 / k_u) @ links).T
        return similaripy.dot_product(*sides, k=K + 1, **quiet)

    def threshold() -> Case:
        cut = round(float(np.median(given.adjacency.data)), 3) + 1e-5
        most = int(np.diff(sn.user_adjacency(given.train, threshold=cut).indptr).max()) + 1
        return case({"threshold": cut}, by_similaripy("cosine", k=most, threshold=cut))

    yield (
        "cosine k=100",
        lambda: case({"k": K}, by_similaripy("cosine"), sparse_dot_topn=topn, implicit=by_implicit),
    )
    yield "jaccard k=100", lambda: case({"k": K, "similarity": "jaccard"}, by_similaripy("jaccard"))
    yield "sorensen k=100", lambda: case({"k": K, "similarity": "sorensen"}, by_similaripy("dice"))
    yield "diffusion k=100", lambda: case({"k": K, "similarity": "diffusion"}, diffusion)
    yield "cosine threshold", threshold


def similaripy_vote(links: Any, hidden: Any, **quiet: Any) -> Any:
    network = similaripy.cosine(links, k=K + 1, **quiet)
    return similaripy.dot_product(network, links, k=N, filter_cols=hidden, **quiet)


def vote(given: Inputs) -> Case:
    def ours() -> Any:
        return sn.Vote(k=K, normalize=False).fit(given.fresh()).recommend(n=N)

    # The sides break ties among neighbours differently, so they agree only on average.
    rated = sp.csr_matrix(given.train.rated.to_csr(), dtype=np.float32)
    peer = partial(similaripy_vote, given.links, rated, **given.quiet)

    def best(lists: Any) -> float:
        return float(lists.query("rank == 1")["score"].mean())

    return Case(ours, {"similaripy": peer}, best, lambda scores: scores.max(axis=1).mean(), 0.03)


def scipy_walk(given: Inputs, threads: int) -> Case:
    """The peer walks up to 2,048 items, and makes no lists. SciPy itself uses one thread."""
    model, weights = sn.RandomWalk(k=K).fit(given.train), given.adjacency
    moves = (
        (0.1 * weights @ sp.diags_array(1 / np.maximum(weights.sum(0), 1e-30)))
        .astype(np.float32)
        .tocsr()
    )
    items, columns = min(2048, given.links.shape[1]), given.links.tocsc()

    def block(first: int) -> Any:
        state = start = columns[:, first : min(first + 128, items)].toarray("C")
        for _ in range(4):
            state = moves @ state + np.float32(0.9) * start
        return state[:50].copy()

    def peer() -> Any:
        with ThreadPoolExecutor(threads) as pool:
            return np.hstack(list(pool.map(block, range(0, items, 128))))

    def ours(_: Any) -> Any:
        return model.scores(given.train.users[:50]).to_numpy()[:, :items]

    scale = given.links.shape[1] / items
    return Case(
        partial(model.recommend, n=N), {"blocked SciPy": peer}, ours, np.asarray, scale=scale
    )


def pagerank(given: Inputs, everyone: bool) -> Case:
    graph = given.graph.copy()
    graph.add_weighted_edges_from((user, user, 1.0) for user in graph)  # so that no mass is lost
    model, backwards = sn.RandomWalk().fit(given.train, graph), graph.reverse(copy=True)
    item, users = given.train.item_degrees.idxmax(), given.train.users
    fans = dict.fromkeys(given.train.to_frame().query(f"item == {item}")["user"], 1)
    return Case(
        partial(model.recommend, None if everyone else users[len(users) // 2], n=N),
        {"networkx.pagerank": partial(nx.pagerank, backwards, 0.1, fans, tol=1e-4 / len(users))},
        lambda _: model.scores(users[:200])[item].to_numpy(),
        lambda ranks: [ranks[user] * len(fans) for user in users[:200]],
        1e-3,
        len(given.train.items) if everyone else 1,
    )


def to_graph(given: Inputs) -> Case:
    matrix = given.adjacency

    def ours() -> Any:
        return Network(pd.RangeIndex(matrix.shape[0]), matrix, directed=True).to_graph()

    peer = partial(nx.from_scipy_sparse_array, matrix, create_using=nx.DiGraph)
    return Case(
        ours, {"networkx": peer}, lambda graph: [d for _, d in graph.in_degree(weight="weight")]
    )


def to_adjacency(given: Inputs) -> Case:
    graph, users = given.graph, given.train.users
    peers = {"networkx": partial(nx.to_scipy_sparse_array, graph)}
    return Case(
        lambda: Network.from_graph(graph, edge_attributes=(), among=users).weights,
        peers,
        lambda matrix: matrix.sum(axis=0),
    )


def fold(given: Inputs) -> Case:
    tested = sp.csr_matrix(given.test.matrix)

    def peer() -> Any:
        model = irspack.CosineUserKNNRecommender(
            given.links, normalize=True, top_k=K + 1, n_threads=given.threads
        )
        return irspack.Evaluator(tested, cutoff=N, n_threads=given.threads).get_score(model.learn())

    def ours() -> Any:
        return sn.evaluate(sn.method("usnn", k=K), given.fresh(), given.test, N)

    return Case(
        ours,
        {"irspack": peer},
        lambda metrics: [metrics["ndcg"], metrics["recall"]],
        tolerance=0.03,
    )


def unpruned(given: Inputs, name: str) -> Case:
    """The peer makes every score, but no lists."""

    def peer() -> Any:
        links = given.links.toarray()
        unit = links / np.sqrt(np.maximum(links.sum(1, keepdims=True), 1))
        weights = unit @ unit.T
        if name != "usim":
            np.power(weights, 10, out=weights)
        if name != "rwpl":
            np.fill_diagonal(weights, 0)
            return weights @ links / np.maximum(weights.sum(1, keepdims=True), 1e-37)
        weights *= 0.1 / np.maximum(weights.sum(0), 1e-30)
        state = links
        for _ in range(4):
            state = weights @ state + 0.9 * links
        return state

    def ours() -> Any:
        model = sn.method(name).fit(given.fresh())
        model.recommend(n=N)
        return model

    users = given.train.users[:50]
    return Case(
        ours,
        {"dense NumPy": peer},
        lambda model: model.scores(users).to_numpy(),
        lambda scores: scores[:50],
    )


def default_method(given: Inputs) -> Case:
    def peer() -> Any:
        with threadpool_limits(1, "blas"):  # as implicit asks; it is slower otherwise
            model = implicit.als.AlternatingLeastSquares(num_threads=given.threads)
            model.fit(given.links, show_progress=False)
            return model.recommend(np.arange(given.links.shape[0]), given.links, N)

    return Case(lambda: sn.method().fit(given.fresh()).recommend(n=N), {"implicit ALS": peer})


def sweep(given: Inputs, name: str, parameter: str, values: list[Any]) -> Case:
    def run(points: list[Any]) -> Any:
        split = sn.splits.given(given.fresh(), given.test)
        return sn.sweep(sn.method(name, k=K), parameter, points, split)["ndcg"].tolist()

    peers = {"20 runs of ours": lambda: [run([value])[0] for value in values]}
    return Case(partial(run, values), peers, list)


def all_cases(given: Inputs) -> Iterator[tuple[str, Callable[[], Case]]]:
    yield from similarities(given)
    yield "vote: fit, top 20", partial(vote, given)
    yield "default: fit, top 20", partial(default_method, given)
    yield "walk: all, SciPy as it is", partial(scipy_walk, given, 1)
    yield "walk: all, SciPy in threads", partial(scipy_walk, given, given.threads)
    yield "walk: all, by pagerank", partial(pagerank, given, True)
    yield "walk: one user", partial(pagerank, given, False)
    yield "adjacency to graph", partial(to_graph, given)
    yield "graph to adjacency", partial(to_adjacency, given)
    yield "one fold", partial(fold, given)
    yield "sweep of k", partial(sweep, given, "usnn", "k", list(range(10, 201, 10)))
    yield "sweep of power", partial(sweep, given, "usnn", "power", list(range(1, 21)))
    users, items = given.train.shape
    if users * (users + items) < 10**8:
        for name in ("usim", "uspl", "rwpl"):
            yield f"{name}: fit, top 20", partial(unpruned, given, name)
