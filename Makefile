PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
DISPLAY_PACKAGES := xvfb xauth libgl1-mesa-dri libgl1 libegl1 libglx-mesa0 libglib2.0-0 libxkbcommon-x11-0 \
	libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxcb-xinerama0 libxcb-image0 libxcb-render-util0 \
	libxcb-randr0 libdbus-1-3 libfontconfig1 fonts-dejavu-core chromium poppler-utils
# On Linux the window's tests get a display of their own, so that they neither need one nor take the keyboard.
ifeq ($(shell uname),Linux)
WITH_DISPLAY := QT_QPA_PLATFORM=xcb xvfb-run --auto-servernum --server-args="-screen 0 1366x768x24"
endif

.PHONY: demo test bench lint display-packages

demo: .venv/installed
	$(BIN)/napari-cervix demo

# The tests on public data run when CERVIX_DATA names its directory, and those of the reports where there is chromium.
# Those on CUDA run with ARGS="-m gpu".
test: .venv/installed display-packages
	OMP_NUM_THREADS=1 $(WITH_DISPLAY) $(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder \
		-m "not gpu$(if $(CERVIX_DATA),, and not realdata)$$(command -v chromium > /dev/null || echo ' and not browser')" $(ARGS)

# BENCH picks some of the modules in benchmarks/. They need CERVIX_DATA.
BENCH ?= screening viewing patches scaling gui_latency stress training accuracy slide_score ink cells papers
bench: .venv/installed display-packages
	for name in $(BENCH); do $(WITH_DISPLAY) $(BIN)/python -m benchmarks.$$name || exit; done

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[app,dev]"
	touch $@

display-packages:
	@if ! command -v dpkg > /dev/null || dpkg -s $(DISPLAY_PACKAGES) > /dev/null 2>&1; then true; \
	elif [ "$$(id -u)" = 0 ]; then apt-get update -qq && \
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(DISPLAY_PACKAGES); \
	elif ! command -v xvfb-run > /dev/null; then \
		echo "The tests need a virtual display. Run: sudo apt-get install $(DISPLAY_PACKAGES)" >&2; exit 1; fi
