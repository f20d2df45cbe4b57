"""A board behind a pseudo-terminal: UARTBone, a ROM, registers, and DDR3 with known windows."""

import json
import os
import select
import struct
import threading
import tty
import zlib
from collections import defaultdict

BLOCKS = {"titrator": 0x10000, "down": 0x11000, "up": 0x12000}
IDENTITIES = {"titrator": b"BTIT", "down": b"BLNK", "up": b"BLNK"}
INJECTOR = ["command", "command_issue", "address", "baddress", "wrdata", "_w", "rddata", "_r"]
STROBES = ["rst", "inc", "bitslip_rst", "bitslip"]
NAMES = [
    "sdram_dfii_control",
    *(f"sdram_dfii_pi{phase}_{name}" for phase in (0, 1) for name in INJECTOR),
    *(f"ddrphy_{name}" for name in ("dly_sel", "burstdet_clr", "burstdet_seen")),
    *(f"ddrphy_rdly_dq_{name}" for name in STROBES),
    "board_control",
    *(f"board_{p}_{name}" for p in ("world", "island") for name in ("damaged", "missed", "link")),
]
CSR = {name: 0x8000 + 4 * place for place, name in enumerate(NAMES)}
MODE_REGISTERS = [(0x200, 2), (0, 3), (6, 1), (0x320, 0)]
DESCRIPTION = {
    "format": 1,
    "board": "mock",
    "memory_bytes": 128 << 20,
    "max_frame_bytes": 1522,
    "reorder_window": 64,
    "adaptive": True,
    "counter_bits": {"packets": 32, "bytes": 40},
    "blocks": BLOCKS,
    "csr": CSR,
    "dram": {
        "init": [
            [0, 0, "control", 0b1100, 50_000],
            [0, 0, "control", 0b1110, 10_000],
            *([value, bank, "command", 0b1111, 0] for value, bank in MODE_REGISTERS),
            [0x400, 0, "command", 0b0011, 200],
        ],
        **{"rdphase": 0, "wrphase": 1, "phases": 2, "modules": 2, "delays": 8, "bitslips": 4},
    },
}


class Ddr3:
    """A lane reads correctly only at the (bit slip, delay) pairs in its window."""

    def __init__(self, registers):
        self.windows = [{(1, 0), (1, 1), (1, 2)}, {(0, 7), *((2, delay) for delay in range(2, 7))}]
        self.unstrobed = set()  # settings at which the data is right, but no burst is detected
        self.row_mask = -1
        self.settings = [[3, 5], [1, 6]]
        self.mode_registers = []
        self._registers = registers
        self._cells = defaultdict(lambda: bytes(16))
        self._open_rows = {}
        self._in_step = True

    def written(self, name, value):
        if name == "sdram_dfii_control" and not value:
            self.mode_registers = []
        elif name == "ddrphy_dly_sel" and value:
            self._in_step = value == 0b11
        elif name == "ddrphy_burstdet_clr":
            self._registers[CSR["ddrphy_burstdet_seen"]] = 0
        elif name.startswith("ddrphy_rdly_dq_"):
            for lane, (slip, delay) in enumerate(self.settings):
                if self._get("ddrphy_dly_sel") >> lane & 1:
                    after = [slip, 0], [slip, (delay + 1) % 8], [0, delay], [(slip + 1) % 4, delay]
                    self.settings[lane] = after[STROBES.index(name.removeprefix("ddrphy_rdly_dq_"))]
        elif name.endswith("command_issue") and self._get("sdram_dfii_control") == 0b1110:
            self._command(int(name[len("sdram_dfii_pi")]))

    def _command(self, phase):
        command, bank, address = (
            self._get(f"sdram_dfii_pi{phase}_{name}") for name in ("command", "baddress", "address")
        )
        cell = bank, self._open_rows.get(bank), address
        ready = self.mode_registers == MODE_REGISTERS and bank in self._open_rows
        if command == 0b1111:
            self.mode_registers.append((address, bank))
        elif command == 0b1001:
            self._open_rows.setdefault(bank, address & self.row_mask)
        elif command == 0b1011:
            self._open_rows.pop(bank)
        elif (command, phase, ready) == (0b010111, 1, True):
            self._cells[cell] = struct.pack("<4I", *map(self._registers.get, _burst("wrdata")))
        elif (command, phase, ready) == (0b100101, 0, True):
            burst = bytearray(self._cells[cell])
            for lane, setting in enumerate(map(tuple, self.settings)):
                paused = self._get("ddrphy_dly_sel") >> lane & 1
                if setting not in self.windows[lane] or paused or not self._in_step:
                    burst[14 + lane] ^= 0x10
                if setting not in self.unstrobed:
                    self._registers[CSR["ddrphy_burstdet_seen"]] |= 1 << lane
            self._registers.update(zip(_burst("rddata"), struct.unpack("<4I", burst), strict=True))

    def _get(self, name):
        return self._registers[CSR[name]]


def _burst(register):
    return [CSR[f"sdram_dfii_pi{phase}_{register}"] + at for phase in (0, 1) for at in (4, 0)]


class MockBoard:
    def __init__(self):
        self.registers = defaultdict(int)
        self.dram = Ddr3(self.registers)
        self.writes = []
        self.round_trips = 0
        self.answers = True
        self.describe(DESCRIPTION)
        for name, base in BLOCKS.items():
            self.registers[base] = int.from_bytes(IDENTITIES[name])
            self.registers[base + 4], self.registers[base + 8] = 1, 128
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.port = os.ttyname(self._slave)
        self._closing = os.eventfd(0)
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def describe(self, description):
        packed = zlib.compress(json.dumps(description).encode())
        rom = b"BVRS" + len(packed).to_bytes(4) + packed + bytes(3)
        for address in range(0, len(rom) - 3, 4):
            self.registers[address] = int.from_bytes(rom[address : address + 4])

    def close(self):
        os.eventfd_write(self._closing, 1)
        self._thread.join()
        for descriptor in (self._master, self._slave, self._closing):
            os.close(descriptor)

    def _take(self, size):
        data = b""
        while len(data) < size:
            if self._master not in select.select([self._master, self._closing], [], [])[0]:
                raise SystemExit
            data += os.read(self._master, size - len(data))
        return data

    def _serve(self):
        try:
            while True:
                self._request(*struct.unpack(">BBI", self._take(6)))
        except SystemExit:
            pass

    def _request(self, command, words, word_address):
        addresses = [4 * (word_address + n * (command <= 2)) for n in range(words)]
        if command in (1, 3):
            for address in addresses:
                self.registers[address] = value = int.from_bytes(self._take(4))
                self.writes.append((address, value))
                if address in CSR.values():
                    self.dram.written(NAMES[(address - 0x8000) // 4], value)
        elif self.answers:
            self.round_trips += 1
            os.write(self._master, b"".join(self.registers[a].to_bytes(4) for a in addresses))
