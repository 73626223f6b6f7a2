"""Amaranth RTL. Each block has the name of its twin in `golden/`, and is not derived from it.

A *block* is a component with a stream `i` and a stream `o` that are always ready, and with:

- `latency`: `o` is valid exactly this many cycles after `i`, for one cycle.
- `interval`: inputs come at least this many cycles apart, and `i.payload` is steady for as long.
- `depth`: this many cycles after `i`, the block's state has settled.
- `access`: its share of the state bus.

Nothing inside a block stalls. `Cog` wraps any block in real handshakes and a bus.
"""
