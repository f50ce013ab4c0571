"""Programs that prove each supported operation by its numbers. `scripts/conformance` runs them."""
