# Every target sets up what it needs, in .venv/ and build/.

PYTHON ?= python3
BOARD ?= versa_ecp5
DESIGN ?= link
VENV := $(CURDIR)/.venv
$(if $(word 2,$(CURDIR)),$(error Verilator cannot build under a path with a space. Move the checkout))
export PATH := $(VENV)/bin:$(PATH)

# cocotb must share one Python with Verilator, so that Python comes from conda-forge too.
BUILD_TOOLS := python=3.12 'pip>=25.1' verilator=5.052 cmake ninja openssl=3
TEST_TOOLS := yosys=0.69 clang-tools=22 clang-22 actionlint isa-l
# With an old glibc, so that the packages run on old systems.
COMPILERS := gxx_impl_linux-64=14 sysroot_linux-64=2.28 gxx_impl_linux-aarch64=14 sysroot_linux-aarch64=2.28
CONDA_INSTALL_IN := PYTHONPATH=build/installer $(PYTHON) tools/conda_install.py
CONDA_INSTALL := $(CONDA_INSTALL_IN) $(VENV)
PIP_INSTALL := $(VENV)/bin/python -m pip install --quiet --root-user-action=ignore
CHECK_P4_TOOLS := command -v p4c-bm2-ss >/dev/null && command -v simple_switch_grpc >/dev/null || \
  { echo "The P4 tests need p4c-bm2-ss and simple_switch_grpc on PATH. The makers' packages are at" \
    "https://github.com/p4lang/p4c\#installing-packaged-versions-of-p4c"; false; }

HAS_CAKE := burette doctor | grep -q '^ok  *cake'

CXX_FILES = $(shell find bench boards hls host sim -name '*.cpp' -o -name '*.hpp')
# gateware.cpp and library.cpp need headers that Verilator generates.
TIDY = printf '%s\n' $(filter-out %/gateware.cpp %/bambu/library.cpp,$(filter %.cpp,$(CXX_FILES))) | \
  $(2) xargs -n 4 -P $(1) clang-tidy --quiet -p build/native --extra-arg=-idirafter$(VENV)/include
IDLY := chrt --idle 0
IDLE_TESTS := sim/formal sim/benches/test_opennic.py
NATIVE_SOURCES = $(shell find CMakeLists.txt cmake hls host p4src rtl sim -type f -not -name '*.pyc')

.PHONY: build demo guest packages test test-packages test-p4 proofs bitstream core-timing tofino hls hls-open opennic opennic-synthesis lint quick-lint reference format bench clean

build: $(VENV)/.burette

demo: build
	@rm -rf build/demo
	@$(HAS_CAKE) || $(MAKE) --no-print-directory guest || true
	@echo; echo "1. A busy island and a call, behind the modem alone, CAKE, and Burette's tunnel."
	@echo "   This is one short run. docs/measurements.md has long ones."; echo
	@$(HAS_CAKE) || { echo "This machine cannot run CAKE. \`burette doctor\` says why."; \
	  modes="--mode plain --mode tunnel"; }; \
	  burette sweep examples/island.toml $$modes --jobs 3 --out build/demo/island
	@echo; echo "2. On a lossy link, TCP takes every loss for congestion. Coding hides the losses."; echo
	@burette run examples/lossy.toml --mode plain --mode coded --out build/demo/lossy
	@echo "3. On a clean link, fixed coding wastes capacity. The titrator sends only needed repair."; echo
	@burette run examples/clean.toml --mode coded --mode titrated --out build/demo/clean

guest: build/guest/initrd

build/guest/initrd: tools/make_guest.py
	$(PYTHON) tools/make_guest.py build/guest

packages: build build/packaging/.tools
	python -m packages.build

# The real-time tests leave a core idle, and clang-tidy and IDLE_TESTS take only what they leave.
test: quick-lint
	pytest -n 2 --dist loadfile --no-loadscope-reorder -m 'not realtime and not bmv2' \
	  $(addprefix --ignore=,$(IDLE_TESTS))
	{ $(call TIDY,1,$(IDLY)) && $(IDLY) pytest $(IDLE_TESTS) -m 'not thorough'; } >build/idle.log 2>&1 & \
	  pytest -m realtime; live=$$?; wait $$!; idle=$$?; cat build/idle.log; exit $$((live || idle))
	@if missing=$$($(CHECK_P4_TOOLS) 2>&1); then $(MAKE) --no-print-directory test-p4; \
	  else echo "Skipped: make test-p4."; echo "$$missing"; fi

# BMv2 listens on every interface, so its tests get a network namespace with none.
test-p4: build $(VENV)/.test-tools
	@$(CHECK_P4_TOOLS)
	p4c-bm2-ss --version && simple_switch_grpc --version
	unshare --map-root-user --net pytest controlplane/tests/p4 -m bmv2

# Installs the packages in virtual machines, whose disks only root can make.
test-packages: packages $(VENV)/.test-tools
	BURETTE_PACKAGE_TESTS=1 pytest packages/tests

proofs: $(VENV)/.test-tools
	pytest -n 2 sim/formal

ifeq ($(BOARD),versa_ecp5)
bitstream: build $(VENV)/.bitstream-tools
	python -m boards.$(BOARD).bitstream --design $(DESIGN) $(if $(SEED),--seed $(SEED)) \
	  --out build/$(BOARD)$(addprefix _,$(filter-out link,$(DESIGN)))
else
bitstream:
	$(error Open tools build only BOARD=versa_ecp5. For OpenNIC, see docs/reference/opennic.md)
endif

core-timing: build $(VENV)/.bitstream-tools
	python -m boards.versa_ecp5.core_timing $(if $(SEED),--seed $(SEED))

tofino: build
	python tools/fit_tofino.py

hls:
	@$(MAKE) --no-print-directory -C hls/vitis

hls-open:
	@command -v bambu >/dev/null || { echo "make hls-open needs PandA Bambu 2024.10 on PATH, with Clang 16." \
	  "Its makers offer it at https://github.com/ferrandi/PandA-bambu/releases"; false; }
	@$(MAKE) --no-print-directory build $(VENV)/.bitstream-tools
	python -m hls.bambu $(OPTIONS)

opennic: $(VENV)/.build-tools
	python rtl/registers/generate.py --out build/opennic/registers

opennic-synthesis: opennic $(VENV)/.test-tools
	python -m boards.opennic.synthesize $(OPTIONS)

lint: quick-lint
	$(call TIDY,2)

# Verilator's lint of the RTL runs with the benches, which generate the register blocks.
quick-lint: build $(VENV)/.test-tools
	ruff check
	ruff format --check
	mypy
	lint-imports --no-cache
	actionlint
	clang-format --dry-run --Werror $(CXX_FILES)

# Rewrites docs/measurements.md, in about five hours. Run it as root on an idle machine.
# OPTIONS=--resume goes on where it was stopped.
bench: build $(VENV)/.test-tools
	for script in bench/*_bench.py; do python $$script $(OPTIONS) || exit; done

reference: build
	python rtl/registers/generate.py --manual docs/reference/registers.md
	python tools/write_reference.py docs/reference

format: $(VENV)/.test-tools
	ruff check --fix-only
	ruff format
	clang-format -i $(CXX_FILES)

clean:
	rm -rf build $(VENV)

build/installer/rattler:
	@$(PYTHON) -m pip --version >/dev/null || \
	  { echo "Set-up needs pip for $(PYTHON). On Debian and Ubuntu: apt install python3-pip"; exit 1; }
	PIP_ROOT_USER_ACTION=ignore $(PYTHON) -m pip install --quiet --disable-pip-version-check \
	  --target build/installer 'py-rattler>=0.30,<0.31'

$(VENV)/.build-tools: Makefile pyproject.toml | build/installer/rattler
	$(CONDA_INSTALL) $(BUILD_TOOLS) $(if $(wildcard $(VENV)/.test-tools),$(TEST_TOOLS))
	$(VENV)/bin/python -m compileall -qq -j 0 -x 'site-packages|/tests?/' $(VENV)/lib/python3.12
	$(PIP_INSTALL) --group build
	@touch $@

$(VENV)/.test-tools: $(VENV)/.build-tools
	$(CONDA_INSTALL) $(BUILD_TOOLS) $(TEST_TOOLS)
	$(PIP_INSTALL) --group test
	@touch $@

$(VENV)/.bitstream-tools: $(VENV)/.test-tools
	$(PIP_INSTALL) --group bitstream
	@touch $@

build/packaging/.tools: $(VENV)/.build-tools
	@[ "$$(uname -m)" = x86_64 ] && command -v dpkg-deb >/dev/null || \
	  { echo "The packages are built on x86-64, with dpkg-deb. A Debian container will do."; exit 1; }
	$(CONDA_INSTALL_IN) build/packaging/compilers $(COMPILERS)
	$(CONDA_INSTALL_IN) build/packaging/x86_64/openssl openssl=3
	CONDA_SUBDIR=linux-aarch64 $(CONDA_INSTALL_IN) build/packaging/aarch64/openssl openssl=3
	$(PIP_INSTALL) --group packages
	@touch $@

$(VENV)/.burette: $(VENV)/.build-tools $(NATIVE_SOURCES)
	$(PIP_INSTALL) --no-build-isolation --config-settings build-dir=build/native --editable .
	@touch $@
