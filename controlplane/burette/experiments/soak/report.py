"""What a soak has seen so far, and what of that is a fault."""

from dataclasses import dataclass, field

MEMORY_ALLOWANCE_BYTES = 2_000_000
LEAST_MEMORY_WATCH_S = 120.0


@dataclass
class SoakReport:
    elapsed_s: float = 0.0
    sent_packets: int = 0
    delivered_packets: int = 0
    delivered_bytes: int = 0
    stream_bytes: int = 0
    corrupt_packets: int = 0
    duplicate_packets: int = 0
    outages: int = 0
    restarts: int = 0
    longest_resume_s: float = 0.0
    changes: int = 0
    # These are of the world end, since its last restart.
    recovered_packets: int = 0
    handshakes: int = 0
    generation_wraps: int = 0
    sequence_wraps: int = 0
    memory_watch_s: float = 0.0
    settled_memory_bytes: int = 0
    peak_memory_bytes: int = 0
    stalls: list[str] = field(default_factory=list)
    fades: int = 0
    missed_fades: int = 0  # in which the world end's rate was far from the link's

    @property
    def judges_memory(self) -> bool:
        return self.memory_watch_s >= LEAST_MEMORY_WATCH_S

    @property
    def faults(self) -> list[str]:
        growth_bytes = self.peak_memory_bytes - self.settled_memory_bytes
        findings = {
            f"{self.corrupt_packets} packets were corrupt.": self.corrupt_packets,
            f"{self.duplicate_packets} packets were delivered twice.": self.duplicate_packets,
            # A busy machine can spoil one now and then.
            f"The rate was not found in {self.missed_fades} of {self.fades} fades.": (
                self.missed_fades > 1 + self.fades // 10
            ),
            f"Memory grew by {growth_bytes / 1e6:.1f} MB.": (
                self.judges_memory and growth_bytes > MEMORY_ALLOWANCE_BYTES
            ),
        }
        return [finding for finding, found in findings.items() if found] + self.stalls
