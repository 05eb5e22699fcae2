PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# Together, these run every kernel.
KERNEL_TESTS := $(addprefix tests/, sequences motifs site_search datasets enrichment inference \
	backends/test_optimisers.py backends/test_responses.py api/test_deep.py training/test_losses.py \
	formats/test_genome.py formats/test_spliced_peaks.py \
	discovery/test_network.py discovery/test_hard_inputs.py discovery/test_composites.py)
# The cheapest files of each package: about a minute on two cores.
QUICK_TESTS := $(addprefix tests/, files formats sequences motifs site_search datasets model preimages \
	activity/test_statistics.py api/test_loading.py backends/test_responses.py cli/test_shared_folders.py \
	core/test_layers.py discovery/test_network.py enrichment/test_positions.py enrichment/test_statistics.py \
	inference/test_variants.py report/test_names.py training/test_losses.py training/test_sampling.py \
	workflow/test_sheets.py test_example.py test_interface.py test_threads.py)

.PHONY: demo test test-quick test-bounds lint lock

demo: $(INSTALLED)
	$(BIN)/cknseq discover data/simulated_peaks.fa -o demo

test: $(INSTALLED)
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

test-quick: $(INSTALLED)
	CKNSEQ_DATA= $(BIN)/pytest -q --numprocesses 2 --dist loadfile $(QUICK_TESTS)

test-bounds: $(INSTALLED)
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile $(KERNEL_TESTS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("cknseq needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

lock:
	rm -rf build/lock
	$(PYTHON) -m venv build/lock
	build/lock/bin/pip install --quiet torch==2.13.0 '.[dev]'
	echo '# Written by `make lock`. The CUDA libraries are left to the pins of torch itself.' > requirements.lock
	build/lock/bin/pip freeze --exclude cknseq | sed 's/+cpu$$//' | grep -vE '^(nvidia-|cuda-|triton=)' >> requirements.lock
	rm -rf build
