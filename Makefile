PYTHON ?= python3
SECONDS ?= 240
SEED_FACTOR ?= 20
MARKS ?= not long
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
PYTEST_OPTIONS := -q --numprocesses=auto --maxprocesses=4 --dist=worksteal

# The tests already use every core, so more threads in each would only wait for each other.
test test-long floors: export OMP_NUM_THREADS := 1

.PHONY: demo test test-long docs floors bench fuzz clean

# `norm` exits 1 on a violation, which the demo is there to show.
demo: .venv/.has-play
	$(BIN)/norm audit examples/time/sale.norm examples/time/sale.csv || [ $$? = 1 ]
	@echo
	$(BIN)/norm explain examples/time/sale.norm deliver --table examples/time/sale.csv --row 7 || [ $$? = 1 ]
	@echo
	$(BIN)/norm explain examples/taxi.norm no_stopping --table examples/taxi_log.csv --row 4 || [ $$? = 1 ]

test: .venv/.has-dev .venv/.has-browser
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest $(PYTEST_OPTIONS) -m "$(MARKS)"

# All the tests, with many times the seeds for each property test.
test-long: .venv/.has-dev .venv/.has-browser
	NORMKIT_SEED_FACTOR=$(SEED_FACTOR) $(BIN)/pytest $(PYTEST_OPTIONS)

docs: .venv/.has-docs
	$(BIN)/python docs/site/build.py build/manual

# The tests, on the oldest version of each dependency that pyproject.toml allows.
floors: .venv/.has-floors .venv/.has-browser
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/floors
	$(BIN)/uv pip install --quiet --python build/floors --resolution lowest-direct --editable ".[all,deep]"
	$(BIN)/uv pip install --quiet --python build/floors pytest pytest-xdist minigrid grimp hatchling \
	  stable-baselines3 sb3-contrib mo-gymnasium pettingzoo array-api-compat polars \
	  playwright sphinx myst-parser furo
	build/floors/$(SCRIPTS)/pytest -W default $(PYTEST_OPTIONS)

bench: .venv/.has-peers
	@mkdir -p build
	$(BIN)/python -m benchmarks.judge
	$(BIN)/python -m benchmarks.history $(LOGS)
	$(BIN)/python -m benchmarks.deployment
	$(BIN)/python -m benchmarks.doors
	$(BIN)/python -m benchmarks.proofs
	$(BIN)/python -m benchmarks.explorer
	$(BIN)/python -m benchmarks.learning
	$(BIN)/python -m benchmarks.before_acting
	$(BIN)/python -m benchmarks.deep
	$(BIN)/python -m benchmarks.society
	$(BIN)/python -m benchmarks.rulebooks
	$(BIN)/python -m benchmarks.emergence
	$(BIN)/python -m benchmarks.aria $(TABLES)
	$(BIN)/python -m benchmarks.extensions $(FRAMEWORKS)
	$(if $(NPCGYM),$(BIN)/python -m benchmarks.npcgym $(NPCGYM))
	$(if $(MONPOLY),$(BIN)/python -m benchmarks.monpoly $(MONPOLY))
	$(if $(SOLVER),$(BIN)/python -m benchmarks.race $(SOLVER) $(FRAMEWORKS) --plot build/cactus.png)
	$(if $(TABLES),$(BIN)/python -m benchmarks.real_tables $(TABLES))
	$(if $(FRAMEWORKS),$(BIN)/python -m benchmarks.published_answers $(FRAMEWORKS))

fuzz: .venv/.has-fuzz
	for reader in norm framework answer snapshot; do \
	  $(BIN)/python fuzz/run.py $$reader build/fuzz/$$reader -artifact_prefix=build/fuzz/ \
	    -max_total_time=$(SECONDS) -timeout=10 -max_len=10000 || exit 1; \
	done

# Some tests drive Chromium. They take the one on the PATH, or else Playwright's own.
.venv/.has-browser: | .venv/.has-dev
	@if command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then \
	  apt-get update -qq && apt-get install -qq --yes --no-install-recommends chromium >/dev/null; \
	else $(BIN)/playwright install chromium; fi
	@touch $@

# Declare4Py brings lark-parser, an old Lark that installs over ours.
.venv/.has-peers: .venv/.has-bench
	@$(BIN)/python -m pip uninstall --quiet --yes lark-parser
	@$(BIN)/python -m pip install --quiet --force-reinstall --no-deps "lark<2"
	@touch $@

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

# normkit, editable, with the extra that the stem names.
.venv/.has-%: pyproject.toml | .venv/pyvenv.cfg
	@echo "Installing normkit[$*] into .venv"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@

clean:
	rm -rf .venv .mypy_cache .ruff_cache .pytest_cache .import_linter_cache
