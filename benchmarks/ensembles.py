"""The figures in `docs/ensemble-net.md`: ``python benchmarks/ensembles.py [NAME ...]``.

`digits` needs the `bench` extra.
"""

import itertools
import sys
import time
from functools import partial

import numpy as np
from family import example

import cognimat
from cognimat.ensemble_net import tasks
from cognimat.ensemble_net.genome import GENES, scaled
from cognimat.ensemble_net.patterns import cues_for, patterns_of
from cognimat.kinds import find_kind
from cognimat.search.evolution import Evolution
from cognimat.spec.ensemble_net.schema import Mechanisms

KIND = find_kind("ensemble-net")
SEEDS = range(1, 31)


def specs(changes=None, seeds=SEEDS):
    return [example("ensembles", {"seed": seed, **(changes or {})}) for seed in seeds]


def score(spec):
    model = KIND.model(spec, fixed=True)
    tasks.present(model, patterns_of(spec), spec.constants.ticks, teach=True)
    return tasks.score(spec, model)


def summary(scores):
    return f"{np.mean(scores):.1%} (worst {min(scores):.1%})"


def memory(**keys):
    keys = {key.replace("__", "."): value for key, value in keys.items()}
    return cognimat.open(cognimat.load({"kind": "ensemble-net"}, keys))


def most_driven(drive, bits):
    """The peers are told how many bits a pattern has, which spares them a threshold to tune."""
    state = np.zeros(drive.shape, int)
    np.put_along_axis(state, np.argsort(-drive, axis=1, kind="stable")[:, :bits], 1, axis=1)
    return state


def settle(weights, cues, bits):
    """The cue stays on, and its pattern's other bits are sought up to ten times."""
    state = cues
    for _ in range(10):
        state = most_driven(state @ weights + 1e6 * cues, bits)
    return state


def hopfield(rows, cues):
    centred = rows - rows.mean()
    weights = centred.T @ centred
    return settle(weights - np.diag(weights.diagonal()), cues, rows[0].sum())


def willshaw(rows, cues):
    return settle((rows.T @ rows > 0).astype(int), cues, rows[0].sum())


def table(rows, cues):
    return rows[(cues @ rows.T).argmax(axis=1)]


def peer_score(peer, spec):
    """On the very cues that score the net."""
    rows, random = patterns_of(spec), np.random.default_rng(spec.score.seed)
    cues = [cues_for(spec, rows, random).astype(int) for _ in range(spec.score.episodes)]
    return np.mean([(peer(rows.astype(int), each) == rows).all(axis=1) for each in cues])


def recall():
    for count in (8, 16, 32, 64):
        each = specs({"task.patterns": count})
        peers = {p.__name__: [peer_score(p, s) for s in each] for p in (hopfield, willshaw, table)}
        print(count, "net", summary(list(map(score, each))), end="; ")
        print("; ".join(f"{name} {summary(scores)}" for name, scores in peers.items()))
    arrays, pairs = KIND.layout(each[0]).state, 64 * 63 // 2
    bits = {a.name: a.size * a.format.width for a in arrays}
    links = sum(size for name, size in bits.items() if name.startswith("link."))
    # Hopfield's weights follow from counts of pairs, which never pass 15 at this load.
    print(f"bits: links {links}, net {sum(bits.values())}, Hopfield {4 * pairs}, Willshaw {pairs}")


def jitter():
    for bits in (*range(6, 13), [6, 12]):
        each, line = specs({"task.bits": bits}), []
        for reach in (0, 0.1, 0.2, 0.3):
            factors = np.random.default_rng(0).uniform(1 - reach, 1 + reach, (30, len(GENES)))
            line.append(summary([score(scaled(s, f)) for s, f in zip(each, factors, strict=True)]))
        ends = 1 + 0.1 * np.random.default_rng(0).choice([-1, 1], (30, len(GENES)))
        line.append(summary([score(scaled(s, f)) for s, f in zip(each, ends, strict=True)]))
        print(bits, "| 0, ±10, ±20, ±30 %, and each 10 % off:", " | ".join(line), flush=True)


def crowded(spec, by):
    """Four times as many patterns as neurons. The first 8 are used again after every 32 others."""
    rows, random = patterns_of(spec.changed({"task.patterns": 256})), np.random.default_rng(0)
    model, ticks = KIND.model(spec, fixed=True), spec.constants.ticks
    for part in np.split(rows, 8):
        tasks.present(model, part, ticks, teach=True)
        again = rows[:8] if by == "show" else cues_for(spec, rows[:8], random)
        tasks.present(model, again, ticks, teach=by == "show")
    shares = tasks.recall(spec, model, rows, random, 1)
    return shares[:8].mean(), shares[8:64].mean(), shares[-32:].mean()


def turnover():
    for name, changes, by in (
        ("rehearsed by showing", {}, "show"),
        ("rehearsed by recall", {}, "recall"),
        ("no eviction", {"mechanisms.evict": False}, "show"),
        ("fast fading alone", {"mechanisms.evict": False, "constants.ithr": 0.997}, "show"),
    ):
        shares = np.mean([crowded(spec, by) for spec in specs(changes)], axis=0)
        print(name, "rehearsed {:.1%}, unused {:.1%}, latest {:.1%}".format(*shares))


def mechanisms():
    off = {name: {f"mechanisms.{name}": False} for name in Mechanisms.model_fields}
    for name, changes in {"none": {}, **off, "logistic": {"net.curve": "logistic"}}.items():
        even, mixed = specs(changes), specs(changes | {"task.bits": [6, 12]})
        kept, _, latest = np.mean([crowded(spec, "recall") for spec in even], axis=0)
        shares = *(np.mean(list(map(score, each))) for each in (even, mixed)), kept, latest
        print(f"| `{name}` |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)


def digits():
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split
    from sklearn.neighbors import KNeighborsClassifier

    grey, labels = load_digits(return_X_y=True)
    ink = grey >= 8
    codes = {"ink": ink, "ink and paper": np.hstack([ink, ~ink])}
    for count in (64, 256, 1347):
        found = {name: [] for name in (*codes, "1-NN on ink", "1-NN on grey")}
        for seed in range(5):
            train, test = train_test_split(range(len(grey)), random_state=seed, stratify=labels)
            stored = train[:count]
            for name, bits in codes.items():
                sizes = bits.sum(axis=1)
                net = memory(
                    net__inputs=bits.shape[1],
                    net__outputs=10,
                    net__neurons=count,
                    net__volume=int(sizes.max()) + 1,
                    net__cue_bits=int(sizes.min()) // 2,
                )
                net.pair(bits[stored], np.eye(10)[labels[stored]])
                net.freeze()
                answers = net.recall(bits[test]).output
                found[name].append((answers == np.eye(10)[labels[test]]).all(axis=1).mean())
            for name, pixels in (("1-NN on ink", ink), ("1-NN on grey", grey)):
                peer = KNeighborsClassifier(1).fit(pixels[stored], labels[stored])
                found[name].append(peer.score(pixels[test], labels[test]))
        print(count, {name: f"{np.mean(shares):.1%}" for name, shares in found.items()}, flush=True)


def structure():
    """Six groups of four inputs."""
    groups = np.kron(np.eye(6, dtype=int), np.ones(4, int))
    sizes = {"net__inputs": 24, "net__neurons": 8, "net__volume": 12, "net__cue_bits": 2}
    for krev in (None, 0.18, 0.2, 0.23, 0.3):
        keys = sizes | ({"constants__krev": krev} if krev else {})
        nest, chain = memory(**keys), memory(**keys)
        nest.show([groups[0], groups[1], groups[0] + groups[1]])
        inner = [[a for a in e.atoms if a[0] == "n"] for e in nest.measures().ensembles]
        chain.show(groups[:-1] + groups[1:])
        chain.freeze()
        ticks = [chain.step(groups[0], first=tick == 0) for tick in range(60)]
        walk = [active for active, _ in itertools.groupby(tick["active"] for tick in ticks)]
        print(
            f"Krev {nest.spec.constants.krev:.3g}: determinants among the atoms {inner}; attention "
            f"{walk[1:12]}, {ticks[-1]['input'].sum() // 4} groups recalled"
        )


def evolve():
    for spec in specs({"constants.ticks": 4, "evolve.evaluations": 600}, range(1, 6)):
        search = Evolution(spec).run()
        print(f"seed {spec.seed}: {score(spec):.1%} before, {search.score():.1%} after", flush=True)


def rate(job, rows):
    """Rows a second of CPU time, over at least a second."""
    job(rows[:1])
    began, count = time.process_time(), 0
    while (seconds := time.process_time() - began) < 1:
        job(rows)
        count += len(rows)
    return f"{count / seconds:,.0f}"


def speed():
    for size, bits, backends in ((64, 8, ("fixed", "float", "rtl")), (1024, 32, ("fixed",))):
        sizes = dict.fromkeys(("net.inputs", "net.neurons", "task.patterns"), size)
        spec = example("ensembles", sizes | {"task.bits": bits})
        rows = patterns_of(spec)
        cues = cues_for(spec, rows, np.random.default_rng(0))
        for backend in backends:
            with cognimat.open(spec, backend) as net:
                shows, recalls = rate(net.show, rows), rate(net.recall, cues)
            print(f"{size} {backend}: {shows} shows/s, {recalls} recalls/s", flush=True)
        lookups = rate(partial(table, rows.astype(np.float32)), cues.astype(np.float32))
        print(f"{size} table: {lookups} recalls/s; the net takes {spec.constants.ticks} ticks")


if __name__ == "__main__":
    everything = (recall, jitter, turnover, mechanisms, digits, structure, evolve, speed)
    for name in sys.argv[1:] or [job.__name__ for job in everything]:
        print(f"# {name}", flush=True)
        globals()[name]()
