"""Random programs, run on each device and compared with the reference.

    PYTHONPATH=test/python python -m programs --help

`generate` draws a `Program` from a seed, one step at a time. The steps are in `elementwise`,
`movement`, `products`, `maps` and `upstream`, and write through a `Builder`. A `Campaign` runs
`check` on each program in a `Sandbox`, and `shrink` on those that fail.
"""
