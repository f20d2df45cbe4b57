"""Makes each cocotb test a pytest test. Those of one file share one run of the simulator."""

import pytest

from .harness.simulator import BUILD, EVERY_MODULE, simulate

_FAILURES = pytest.StashKey[dict[str, str | None]]()


class Bench(pytest.Item):
    def runtest(self):
        file = self.parent
        module = file.obj.__name__
        if _FAILURES not in file.stash:
            chosen = [item.name for item in self.session.items if item.parent is file]
            design = getattr(file.obj, "DESIGN", EVERY_MODULE)
            file.stash[_FAILURES] = simulate(module, chosen, design)
        log = BUILD / "results" / f"{module}.log"
        if failure := file.stash[_FAILURES].get(self.name, f"It did not run. See {log}."):
            pytest.fail(failure, pytrace=False)

    def reportinfo(self):
        return self.path, None, self.name


def pytest_pycollect_makeitem(collector, obj):
    if hasattr(type(obj), "generate_tests"):
        return [Bench.from_parent(collector, name=test.name) for test in obj.generate_tests()]
    return None
