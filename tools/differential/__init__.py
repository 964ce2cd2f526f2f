"""Differential testing on generated cases.

A case grows from its seed in this order: `plan` picks the kind of profile, the pipeline and the
flags; `program_generator` builds a `program`, to which `probes` may add pseudo probes; `history`
decides how the source differed when it was profiled; `sampling` invents the counts. `ir`,
`encoding` and `replay` write the files, `case` ties these steps together, and `judge` runs both
passes.
"""
