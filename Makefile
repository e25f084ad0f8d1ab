PYTHON ?= python3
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

test: .venv/tools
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

# The peers pin older libraries, so they get an environment of their own. Those in R need Rscript
# with susieR and glmnet, on the PATH or named by RSCRIPT.
bench: .venv-bench/peers
	.venv-bench/$(BIN)/python benchmarks/run.py $(SECTIONS)

.venv/pip .venv-bench/pip:
	$(PYTHON) -m venv $(@D)
	$(@D)/$(BIN)/python -m pip install -q "pip>=25.1"
	touch $@

.venv/runtime: .venv/pip pyproject.toml
	$(PY) -m pip install -q -e .
	touch $@

.venv/tools: .venv/runtime
	$(PY) -m pip install -q -e ".[dask,plink]" --group test --group lint
	$(PY) -m pip install -q --only-binary python-glmnet -e ".[glmnet]" || echo "No glmnet here: its tests will be skipped."
	touch $@

.venv-bench/peers: .venv-bench/pip pyproject.toml
	.venv-bench/$(BIN)/python -m pip install -q -e ".[plink]" --group peers
	touch $@
