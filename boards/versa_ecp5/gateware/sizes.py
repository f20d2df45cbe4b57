"""The clocks and widths that the gateware is built for."""

OSCILLATOR_HZ = 100_000_000
PORT_HZ = 125_000_000
MEMORY_HZ = 100_000_000  # the DDR3's own clock is twice this
CORE_HZ = 25_000_000  # a whole number of nanoseconds a cycle
CODER_HZ = 50_000_000  # the gateway's decoder

WORD_BYTES = 16  # one burst of the DDR3
WORD_BITS = 8 * WORD_BYTES
ADDRESS_BITS = 23
MEMORY_BYTES = WORD_BYTES << ADDRESS_BITS

LEAST_FRAME_BYTES = 60
MAX_FRAME_BYTES = 4096  # half of a port's buffer

PACKET_COUNT_BITS = 40
BYTE_COUNT_BITS = 48
