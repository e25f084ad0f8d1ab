PYTHON ?= python3
OLDER_PYTHON ?= python3.12
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
PY := .venv/$(BIN)/python
SIM := $(PY) -m puffer_sim

FIGURES := fig1 fig2 fig3 fig4 fig5 fig6 fig7
PAPER := $(FIGURES) fig4_fixed_size fig7_high_rho theorem1 theorems2_3
BEYOND := $(basename $(notdir $(wildcard configs/beyond/*.yaml)))
IN_R := $(basename $(notdir $(wildcard reference/*.csv)))

.PHONY: figures test lint check beyond renew bench

# The paper's seven figures, in results/.
figures: .venv/runtime
	$(SIM) run $(FIGURES)

# The tests start many processes. Where Python may not write bytecode, each would compile the package.
test: .venv/tools
	$(PY) -m compileall -q puffer_sim
	$(PY) -m pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/tools
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	.venv/$(BIN)/lint-imports

# The paper at full size, against the committed summaries, R's results and the claims.
check: .venv/runtime
	$(SIM) run $(PAPER)
	for name in $(PAPER); do $(SIM) compare results/$$name/summary.csv figures/$$name.csv || exit 1; done
	for name in $(IN_R); do $(SIM) compare results/$$name/summary.csv reference/$$name.csv --monte-carlo || exit 1; done
	$(SIM) check --strict $(PAPER)

beyond: .venv/runtime
	$(SIM) run $(BEYOND)
	$(SIM) check --strict $(BEYOND)

# Replace the committed figures, summaries and generated docs.
renew: .venv/runtime
	$(SIM) run $(PAPER) $(BEYOND)
	for name in $(PAPER) $(BEYOND); do \
	    cp results/$$name/$$name.png figures/ && cp results/$$name/summary.csv figures/$$name.csv || exit 1; \
	done
	$(SIM) explain fig4
	cp results/fig4/fig4-explain.png figures/explain.png
	$(PY) docs/generate.py
	$(PY) docs/generate.py results

# Three peers have no build for this Python, so they get an environment of their own, made by
# OLDER_PYTHON. Those in R need Rscript with susieR and glmnet, on the PATH or named by RSCRIPT.
bench: .venv/peers .venv-older/peers
	PEERS_PYTHON=.venv-older/$(BIN)/python $(PY) benchmarks/run.py $(SECTIONS)

.venv/pip:
	$(PYTHON) -m venv $(@D)
	touch $@

.venv/runtime: .venv/pip pyproject.toml
	$(PY) -m pip install -q -e .
	touch $@

.venv/tools: .venv/runtime
	$(PY) -m pip install -q -e ".[dask,plink]" --group test --group lint
	$(PY) -m pip install -q -e ".[glmnet]" >/dev/null 2>&1 || echo "glmnet was not built (it needs gfortran), so its tests will be skipped."
	touch $@

.venv/peers: .venv/runtime
	$(PY) -m pip install -q -e ".[plink]" --group peers
	touch $@

.venv-older/peers: .venv/pip pyproject.toml
	$(OLDER_PYTHON) -m venv $(@D)
	$(PY) -m pip --python $(@D) install -q --group older-peers
	touch $@
