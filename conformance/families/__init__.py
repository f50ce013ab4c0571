"""Each family makes programs for one part of `docs/supported.md`. Importing it registers it."""

from conformance.families import (  # noqa: F401
    amd,
    arithmetic,
    atomics,
    control,
    examples,
    host,
    loops,
    matrices,
    memory,
    mended,
    narrow_floats,
    nvidia,
    scalars,
    subgroups,
    vectors,
    views,
)
