"""What the blocks should do, from their documents: no clocks, no wraps and no rounding."""
