"""Large inputs for the benchmark.

Blocks and calls are numbered from 1 in layout order, as the pseudo-probe pass
numbers them. That number is also the line offset in the debug info, so one
module serves line profiles and probe profiles alike.
"""
