"""The limits of a link, however its settings are given."""

MTU_BYTES = 1500
LEAST_RATE_BPS = 1e3
MOST_RATE_BPS = 100e9
LONGEST_DELAY_S = 10.0
MOST_QUEUE_BYTES = 10**9
MOST_BYTES_IN_FLIGHT = 10**9
# Source packets, and repair packets, of the generations that an encoder has open together.
MOST_INTERLEAVED_PACKETS = 2048
# Nothing in a valid run is late by this many times host.tolerance.
STALL_FACTOR = 20
