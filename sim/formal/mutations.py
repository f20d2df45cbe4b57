"""Faults that are put into a copy of the RTL on purpose, and the assertion that must catch each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .proofs import LINK, TITRATOR
from .sby import Proof


@dataclass(frozen=True)
class Mutation:
    name: str
    proof: Proof
    assertion: str
    file: str
    old: str
    new: str

    def apply(self, sources: Sequence[Path], folder: Path) -> list[Path]:
        """The sources, with a faulty copy in `folder` in place of one of them."""
        (original,) = (source for source in sources if source.name == self.file)
        text = original.read_text()
        if (found := text.count(self.old)) != 1:
            raise LookupError(
                f"{self.file} has `{self.old}` {found} times, not once. "
                f"Update {self.name} in sim/formal/mutations.py."
            )
        faulty = folder / self.file
        faulty.write_text(text.replace(self.old, self.new))
        return [faulty if source == original else source for source in sources]


# `make test` tries the first of each rule, and `make proofs` all.
MUTATIONS = {
    "byte_limit": [
        Mutation(
            "queue_takes_a_byte_too_many", LINK, "queue_limit.is_kept",
            "link.sv", "> 33'(queue_limit_q)", "> 33'(queue_limit_q) + 1",
        ),
    ],
    "source_first": [
        Mutation(
            "repair_passes_source_that_is_in_memory", TITRATOR, "source_goes_first",
            "titrator.sv", "(absorber_packets == 0)", "(!absorbed_valid)",
        ),
    ],
    "no_surplus": [
        Mutation(
            "surplus_only_above_the_margin", TITRATOR, "surplus_repair_stays_out",
            "titrator_pkg.sv", "count >= count_t'(size)", "count > count_t'(size)",
        ),
    ],
    "no_stale": [
        Mutation(
            "stale_a_nanosecond_late", TITRATOR, "stale_repair_stays_out",
            "titrator_pkg.sv", "> time_ns_t'(timeout)", "> time_ns_t'(timeout) + 1",
        ),
    ],
    "accounts": [
        Mutation(
            "lost_frame_stays_in_flight", LINK, "in_flight.is_right",
            "link.sv", "(finish && !lost)", "(finish)",
        ),
    ],
    "axi_stream": [
        Mutation(
            "output_drops_valid_in_a_stall", LINK, "m_axis.valid_stays",
            "frame_reader.sv", "if (m_axis_tready) m_axis_tvalid", "m_axis_tvalid",
        ),
    ],
}  # fmt: skip
