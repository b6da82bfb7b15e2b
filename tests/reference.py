"""Plain dense versions of the formulas, and helpers that the tests share."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import simnet as sn


def similarity(links, name, idf=0.0, lam=-1.0):
    k_u, k_i = np.maximum(links.sum(1), 1), np.maximum(links.sum(0), 1)
    shared = links @ links.T
    if name == "cosine":
        product = (links * k_i**-idf) @ links.T
        norms = np.where(product.diagonal() > 0, product.diagonal(), 1)
        return product / np.sqrt(np.outer(norms, norms))
    if name == "jaccard":
        return shared / (k_u[:, None] + k_u - shared)
    if name == "sorensen":
        return 2 * shared / (k_u[:, None] + k_u)
    if name == "diffusion":
        return (links / k_i) @ links.T / k_u
    return np.outer(k_u, k_u) ** lam * ((links * k_i ** (2 * lam)) @ links.T)


def network(values, k=None, threshold=None, power=1, self_loops=False):
    kept = np.zeros_like(values)
    for user, row in enumerate(values):
        others = [v for v in np.flatnonzero(row >= (threshold or 0) - 1e-14) if v != user]
        best = sorted(others, key=lambda v: (-float(f"{row[v]:.10e}"), v))[:k]
        best += [user] * self_loops
        kept[user, best] = row[best]
    return kept**power


def transitions(weights):
    inflow = weights.sum(0)
    return weights / np.where(inflow > 0, inflow, 1)


def walk(weights, start, restart, steps):
    state, moves = start, transitions(weights)
    for _ in range(steps):
        state = (1 - restart) * moves @ state + restart * start
    return state


def vote(weights, links):
    totals = weights.sum(1, keepdims=True)
    return weights @ links / np.where(totals > 0, totals, 1)


@st.composite
def link_matrices(draw, most=150):
    """Binary matrices of any shape and density, with empty rows and many ties."""
    height, width = draw(st.integers(2, most)), draw(st.integers(1, 80))
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    popularity = draw(st.sampled_from([0.01, 0.05, 0.3, 1.5])) * random.random(width) ** 2
    links = (random.random((height, width)) < popularity).astype(float)
    links[:2, 0] = 1
    return links


def from_rows(rows, **options):
    columns = ["user", "item", "rating", "timestamp"][: len(rows[0])]
    return sn.Interactions.from_frame(pd.DataFrame(rows, columns=columns), **options)


def pairs(data):
    return set(data.to_frame()[["user", "item"]].itertuples(index=False, name=None))


def run_python(code, *arguments, check=True, **variables):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | variables, timeout=300
    )
    assert not check or done.returncode == 0, done.stderr
    return done
