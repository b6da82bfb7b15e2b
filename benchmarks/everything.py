"""Every public function and command, once on a small shop and once on a large one."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from typing import Any

import simnet as sn
from benchmarks import harness

# Users, items and order lines. Nothing in simnet was tuned on these.
SIZES = {"small": (500, 400, 12_000), "large": (40_000, 12_000, 1_000_000)}

# Each line is run as it stands. One that assigns to a name prepares the lines below it.
CALLS = """
orders = sn.synthetic.shop(*size, seed=7)
products = sn.synthetic.products(size[1])
sn.synthetic.ratings(*size)
plain = sn.Interactions.from_frame(orders[:-200], labels=products)
people = sn.synthetic.user_attributes(plain)
data = plain.with_attributes(users=people, items=products)
sn.write_table(orders[:-200], "orders.csv"); sn.write_table(orders[-200:], "today.csv")
sn.write_table(people, "people.csv"); sn.write_table(orders, "orders.parquet")
sn.read_interactions("orders.csv")
sn.read_interactions("orders.parquet")
sn.Interactions.from_matrix(data.matrix)
data.extend(orders[-200:])
data.filter(min_user_degree=5, min_item_degree=5)
data.sample_users(300), data.select_users(data.users[::2]), data.with_labels(products)
data.to_frame(events=True), data.summary(), data.history(42), data.copy()
B = sn.bipartite_graph(data)
sn.Interactions.from_graph(B)
split = sn.splits.holdout(data)
list(sn.splits.by_time(data)), [list(each) for each in sn.splits.rolling(data)]
[list(each) for each in sn.splits.kfold(data)], sn.splits.given(*split)
list(sn.splits.leave_last(data)), list(sn.splits.cold_items(data))
G = sn.user_network(data, k=20)
sn.user_adjacency(data, k=20)
sn.item_network(data, k=20)
sn.user_network(data, k=20, features=["age", "region"])
sn.item_network(data, k=20, features=["tags", "department"])
sn.neighborhood(data, 42), sn.similar_users(data, 42), sn.similar_items(data, 31)
sn.prune(G, k=5)
sn.random_walk(G, 42)
sn.backbone(data)
sn.backbone(data, "hypergeometric", of="item")
sn.backbone(G, "disparity")
model = sn.method().fit(data)
sn.method(time=False).fit(data)
sn.method(features=["tags", "region"]).fit(data).recommend()
sn.RandomWalk().fit(data, G)
lists = model.recommend()
model.recommend(keep_seen=True, candidates=data.items[::2], exclude=lists[::3])
model.recommend(42), model.scores([42]), model.explain(42, 31)
model.recommend_for([1, 7]), model.explain_for([1, 7], 31)
model.similar_users(42), model.similar_items(31), model.neighborhood(42)
model.also_bought()
model.audience(31)
model.update(orders[-200:])
model.graph()
model.item_graph(), model.next_graph()
model.save("model.simnet")
sn.load("model.simnet")
sn.write_recommendations(model, "parts")
sn.write_table(lists, "lists.csv")
sn.write_table(lists, "lists.xlsx")
sn.write_table(lists[:50_000], "lists.html")
result = sn.assess("balanced", *split)
sn.evaluate("rwnn", *split)
result.metrics(), result.confidence_intervals(), result.per_user(), result.per_link()
result.by_attribute("region"), result.by_item_degree(), result.by_user_degree()
result.rank_shares(), result.user_scores(42)
folds = sn.cross_validate(["usnn", "popular"], data, folds=3)
sn.to_latex(sn.summarize(folds)), sn.rank_sum_test(folds, "usnn", "popular")
sn.compare(["usnn", "popular"], split)
sn.confidence_intervals("usnn", split)
swept = sn.sweep("usnn", "k", [10, 30, 100], split)
sn.tune(data, trials=8)
members = sn.analysis.communities(G)
sn.analysis.layout(G)
sn.analysis.summary(G)
sn.analysis.degrees(G), sn.analysis.hubs(G), sn.analysis.distribution(G)
sn.analysis.pruning_profile(G)
sn.analysis.community_levels(G)
sn.analysis.community_stability(G)
sn.analysis.summarize_communities(G, data)
sn.analysis.describe_communities(members, data), sn.analysis.community_names(members, data)
sn.analysis.modularity(G, members), sn.analysis.bridges(G, members)
sn.analysis.assortativity(G, "age")
sn.analysis.assortativity_table(G)
sn.analysis.mixing(G, "region")
sn.analysis.profile_communities(G, members)
sn.analysis.pair_similarity(data, list(G.edges)[::100])
sn.analysis.why_linked(data, 42, 7), sn.analysis.link_degrees(data)
sn.analysis.degree_products(data), sn.analysis.degree_correlation(data)
sn.analysis.neighbor_degrees(data)
sn.plot.save(sn.plot.overview(G, data), "figure.png")
sn.plot.save(sn.plot.neighborhood(G, 42), "figure.png")
sn.plot.save(sn.plot.pruning(data, 42), "figure.png")
sn.plot.save(sn.plot.explanation(model, 42, 31), "figure.png")
sn.plot.save(sn.plot.degree_distribution(G), "figure.png")
sn.plot.save(sn.plot.similarity_distribution(data), "figure.png")
sn.plot.save(sn.plot.pruning_profile(G), "figure.png")
sn.plot.save(sn.plot.sweep(swept), "figure.png"); sn.plot.median_z(swept)
sn.plot.save(sn.plot.user_scores(result, 42), "figure.png"); sn.plot.rank_shares(result)
sn.write_graphml(G, "G.graphml")
sn.read_graphml("G.graphml")
sn.write_network(G, "G.gexf")
sn.write_network(G, "G.csv")
sn.write_page(G, path="page.html")
sn.write_page(G, path="page.html", user=42)
sn.explore(data)
sn.analyze(data, "report")
sn.reproduce.liu(data.sample_users(400), "liu", quick=True)
sn.reproduce.gan(data, "gan", users=400, quick=True)
"""
COMMANDS = """
info orders.csv
fit orders.csv -o shop.simnet
recommend shop.simnet -o lists.csv
recommend shop.simnet --user 42
explain shop.simnet --user 42 --item 31
also-bought shop.simnet -o also.csv
update shop.simnet today.csv
network orders.csv -k 20 -o users.graphml
draw orders.csv -o map.png
draw orders.csv -o map.html
analyze orders.csv --user-attributes people.csv --out analysis
evaluate orders.csv --by-time 0.1
compare orders.csv --method usnn --method popular --holdout 0.1
sweep orders.csv --method usnn --parameter k --values 10,30,100 --holdout 0.1
tune orders.csv --trials 8
"""


def _run_line(line: str, names: dict[str, Any]) -> float | str:
    started = time.perf_counter()
    try:
        exec(line, names)
    except sn.TooLargeError:
        return f"refused after {time.perf_counter() - started:.1f}"
    return time.perf_counter() - started


def _run_command(line: str) -> None:
    subprocess.run([sys.executable, "-m", "simnet", *line.split()], check=True, capture_output=True)


def _times(size: tuple[int, int, int], only: str) -> dict[str, float | str]:
    methods = [f'sn.method("{name}").fit(data).recommend(keep_seen=True)' for name in sn.METHODS]
    commands = [f'simnet("{line}")' for line in COMMANDS.strip().splitlines()]
    names = {"sn": sn, "size": size, "simnet": _run_command}
    times = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for line in (*CALLS.strip().splitlines(), *methods, *commands):
            prepares = " = " in line or line.startswith(("sn.write_", "model.save", 'simnet("fit'))
            if only in line or prepares:
                times[line] = _run_line(line, names)
                print(f"{line}: {times[line]}", file=sys.stderr)
    return times


def run(options: argparse.Namespace) -> None:
    warnings.simplefilter("ignore")
    timed = partial(_times, only=options.only)
    timed(SIZES["small"])  # loads the libraries and the kernels
    columns = {name: timed(SIZES[name]) for name in options.data or SIZES}
    harness.print_header("Seconds", *columns)
    for line in next(iter(columns.values())):
        if options.only in line:
            harness.print_row([f"`{line}`", *(times[line] for times in columns.values())])
