# `make fly` and `make test` set up all that they need. Options for a flight go in ARGS: make fly ARGS="--scene town".

UV := .tools/bin/uv
BIN := .venv/bin
ROS_VENV := .venv-ros
# The machine's own, whatever .python-version says: ROS and a Jetson's wheels are built for that one.
PYTHON := $(shell cd / && python3 -c "import sys; print(sys.executable)")
PIP := -m pip install --quiet --disable-pip-version-check
COLCON := colcon-core colcon-ros colcon-bash
BUILD := cd ros2_ws && ../$(ROS_VENV)/bin/python -m colcon build
BOARDS := .venv-3.10/board.done .venv-3.14/board.done
BOARD_TESTS := -q tests/nodes/test_messages.py tests/nodes/test_pictures.py tests/nodes/test_planner_node.py -k "not another_clock"
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST

.PHONY: fly test test-boards test-px4 lint workspace aircraft system browser lock

fly: .venv/demo.done
	@$(BIN)/dvg fly $(ARGS)

# ALL=1 adds the slow tests of offline tools, which would take it past twenty minutes on two cores.
test:
	@$(MAKE) --no-print-directory --jobs 3 lint browser $(if $(ARGS),,$(BOARDS))
ifdef ARGS
	$(BIN)/pytest $(ARGS)
else
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m "not real_time $(if $(ALL),,and not slow)" --numprocesses auto --maxprocesses 4 --dist loadgroup
	$(BIN)/pytest -m real_time
	$(MAKE) --no-print-directory test-boards
endif

# The flight code without torch or bpy: on JetPack 6's Python 3.10 with numpy 1, and on the newest of each.
test-boards: | $(UV)
	@$(MAKE) --no-print-directory --jobs 2 $(BOARDS)
	for python in 3.10 3.12; do \
		echo numpy==1.26.4 | $(UV) pip compile --quiet --python .venv-3.10 --python-version $$python \
			--python-platform aarch64-manylinux_2_35 --only-binary :all: --constraints - pyproject.toml \
			> .venv-3.10/aarch64.txt || exit 1; \
		! grep -E '^(onnxruntime|opencv|torch|bpy)' .venv-3.10/aarch64.txt || exit 1; \
	done
	.venv-3.10/bin/pytest $(BOARD_TESTS) tests/runtime
	.venv-3.14/bin/pytest $(BOARD_TESTS)

# make test-px4 DVG_PX4=PX4-Autopilot/build/px4_sitl_default. PX4 runs in a network namespace that has only loopback.
test-px4: .venv/dev.done
	unshare --map-root-user --net sh -c 'ip link set lo up && $(BIN)/pytest -m px4 "$$@"' pytest $(ARGS)

lint: .venv/dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Beside an installed ROS. Humble and Jazzy are built against numpy 1. Blender gets a Python 3.11 of its own.
workspace: | $(UV)
	@$(PYTHON) -c "import rclpy" 2>/dev/null || { echo "dvg: ROS is not set up; run: source /opt/ros/DISTRO/setup.bash" >&2; exit 1; }
	$(PYTHON) -m venv --system-site-packages $(ROS_VENV)
	$(ROS_VENV)/bin/python $(PIP) "numpy<2" $(COLCON) --editable ".[cpu,sim]"
	$(UV) venv --quiet --allow-existing --python 3.11 $(ROS_VENV)/blender
	$(UV) pip install --quiet --python $(ROS_VENV)/blender --constraints requirements.lock bpy
	$(BUILD)
	@echo "Now run: source ros2_ws/install/setup.bash && ros2 launch dvg fly.launch.py"

# On the companion computer, beside its own ROS, ONNX Runtime, OpenCV and numpy, which stay as they are.
aircraft:
	@$(PYTHON) -c "import cv2, onnxruntime, rclpy" || { echo "dvg: see docs/jetson.md for what to install first" >&2; exit 1; }
	$(PYTHON) -m venv --system-site-packages $(ROS_VENV)
	$(ROS_VENV)/bin/python $(PIP) "numpy==$$($(PYTHON) -c 'import numpy; print(numpy.__version__)')" $(COLCON) --editable .
	$(BUILD)

system:
	@sh tools/system-packages.sh

browser: | system
	sh tools/system-packages.sh browser

lock: | $(UV)
	$(UV) pip compile --quiet --extra dev --python-version 3.11 --python-platform x86_64-manylinux_2_35 \
		--no-annotate --custom-compile-command "make lock" --output-file requirements.lock pyproject.toml

$(UV): | system
	$(PYTHON) -m venv .tools
	.tools/bin/python $(PIP) uv

# bpy needs Python 3.11; uv finds one or fetches it.
$(BIN)/python: | $(UV)
	$(UV) venv --quiet --seed --allow-existing --python 3.11 .venv

.venv/demo.done: pyproject.toml requirements.lock | $(BIN)/python system
	$(UV) pip install --python .venv --constraints requirements.lock --editable ".[demo]" --quiet
	@touch $@

# uv finds each Python, among pyenv's too, or fetches it. The guard is compiled here, where two can be at once.
.venv-%/board.done: pyproject.toml | $(UV)
	PATH="$$(printf '%s:' $$HOME/.pyenv/versions/$*.*/bin)$$PATH" $(UV) venv --quiet --allow-existing --python $* $(@D)
	$(UV) pip install --quiet --python $(@D) "numpy$(if $(filter 3.10,$*),<,>=)2" --editable ".[cpu,ros]" hypothesis psutil pytest
	$(@D)/bin/python -c "from dvg.config import load_vehicle as v; from dvg.flight.guard import warm_up; warm_up(v('stereo-20m'))"
	@touch $@

# torch comes through pip, so that a pip configured for the CPU build saves gigabytes. The tests start hundreds
# of processes, which would each compile numba and scipy anew where Python may not write bytecode.
.venv/dev.done: .venv/demo.done
	$(BIN)/python $(PIP) --constraint requirements.lock torch
	$(UV) pip install --python .venv --constraints requirements.lock --editable ".[dev]" --quiet
	$(BIN)/python -m compileall -qq -j0 -x '/tests/|/transformers/models/' .venv/lib geometry offline_data model sim_bridge ros2_ws/src/dvg/dvg || true
	@touch $@
