# `make hls`: takes each top through Vitis HLS, and stops at the first step that fails.

TOPS ?= encoder decoder
STEPS ?= csim synth cosim package
WORK_DIR ?= $(abspath ../../build/hls)

ALL_TOPS := $(patsubst %/hls_config.cfg,%,$(wildcard */hls_config.cfg))
ALL_STEPS := csim synth cosim package
refuse = $(if $(filter-out $2,$($1)),$(error $1 has $(filter-out $2,$($1)). Choose from: $2))
$(call refuse,TOPS,$(ALL_TOPS))
$(call refuse,STEPS,$(ALL_STEPS))

command = $(if $(filter synth,$1),v++ --compile --mode hls,vitis-run --mode hls --$1)

# The blank line makes each use a line of its own in the recipe.
define run
cd $1 && $(call command,$2) --config hls_config.cfg --work_dir $(WORK_DIR)/$1

endef

.PHONY: all vitis $(ALL_TOPS)

all: $(TOPS)

$(ALL_TOPS): vitis
	@mkdir -p $(WORK_DIR)/$@
	$(foreach step,$(filter $(STEPS),$(ALL_STEPS)),$(call run,$@,$(step)))

vitis:
	@command -v v++ >/dev/null && command -v vitis-run >/dev/null || \
	  { echo "make hls needs AMD's v++ and vitis-run on PATH. Source Vitis's settings64.sh first." \
	    "Without Vitis, make test runs the same benches with an ordinary compiler." >&2; false; }
