PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# Each has a control plane of its own, and spends most of its time waiting for it.
WORKERS ?= 4
ENGINE ?= docker
IMAGE ?= localhost/pending-pods-exporter:$(shell cut -s -d'"' -f2 exporter/__init__.py | tail -1)

.PHONY: test quick grafana-test record lint format demo accuracy accuracy-several accuracy-fixes accuracy-harm accuracy-model accuracy-devices accuracy-reports accuracy-check accuracy-what-if accuracy-charts mutations bench generate image image-test lock

# The control planes collect garbage less often, which trades memory for CPU.
test: export GOGC ?= 400
test: lint  ## Lint, types and every test, on a real control plane
	$(BIN)/pytest -n $(WORKERS) --dist worksteal $(PYTEST)

quick: $(READY)  ## The tests that need no control plane, in a few minutes
	$(BIN)/pytest -q tests/quick

grafana-test: $(READY) tests/grafana/node_modules  ## What the dashboards' tables show, by Grafana's own code; needs Node.js
	$(BIN)/pytest -q --tb=short tests/grafana/check_tables.py

record: $(READY)  ## Save the situations that `make quick` replays; ONLY is part of their names
	RECORD=1 $(BIN)/pytest -q tests/cluster -k "test_situation and $(or $(ONLY),test_)"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

format: $(READY)
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

demo: $(READY)  ## A local control plane with stuck pods of every reason
	@exec $(BIN)/python -m lab.demo

accuracy: $(READY)  ## One injected fault a pod, on five Kubernetes releases
	$(BIN)/python -m accuracy single

accuracy-several: $(READY)  ## Up to three faults a workload, and the advice on nodes; SEED picks other clusters
	$(BIN)/python -m accuracy several --seed $(or $(SEED),20261226)

accuracy-fixes: $(READY)  ## The same faults, and every fix followed with kubectl; SEED picks other clusters
	$(BIN)/python -m accuracy fixes --seed $(or $(SEED),20261227)

accuracy-harm: $(READY)  ## Every fix followed while the cluster is watched for harm; takes SEED, WORKLOADS, PLANES and ONLY
	$(BIN)/python -m accuracy.harm --seed $(or $(SEED),20261231) --workloads $(or $(WORKLOADS),200) \
		--planes $(or $(PLANES),5) $(if $(ONLY),--only $(ONLY))

accuracy-model: $(READY)  ## The filters against the scheduler, on random clusters; SEED picks others
	$(BIN)/python -m accuracy model --seed $(or $(SEED),20261228)

accuracy-devices: $(READY)  ## The model of the DRA allocator against the scheduler, on random claims and devices; SEED picks others
	$(BIN)/python -m accuracy devices --seed $(or $(SEED),20261230)

accuracy-reports: $(READY)  ## Whether the answer names the deciding fact of rebuilt public reports; takes DRAW, ONLY (part of a name) and SAVE (a folder)
	$(BIN)/python -m accuracy.reports $(if $(DRAW),--draw $(DRAW)) $(if $(ONLY),--only "$(ONLY)") $(if $(SAVE),--save "$(SAVE)")

accuracy-check accuracy-what-if: $(READY)  ## Predict, then really apply or drain; takes SEED, WORKLOADS, NODES, FULLEST (percent), ONLY (rounds) and SAVE (a folder)
	$(BIN)/python -m accuracy.predictions $(@:accuracy-%=%) --seed $(or $(SEED),1) --workloads $(or $(WORKLOADS),200) \
		$(if $(NODES),--nodes $(NODES)) $(if $(FULLEST),--fullest $(FULLEST)) $(if $(ONLY),--only $(ONLY)) $(if $(SAVE),--save "$(SAVE)")

accuracy-charts: $(READY)  ## The same for `check` on the rendered charts in FILES; takes SEED and SAVE
	$(BIN)/python -m accuracy.predictions charts $(FILES) --seed $(or $(SEED),1) $(if $(SAVE),--save "$(SAVE)")

mutations: $(READY)  ## How many small changes to the rules, simulation and fixes `make quick` catches; takes ONLY (part of a path), SAMPLE, SEED, JOBS and MOST_TESTS
	$(BIN)/python -m tools.mutations $(if $(ONLY),--only $(ONLY)) $(if $(SAMPLE),--sample $(SAMPLE)) \
		$(if $(SEED),--seed $(SEED)) $(if $(JOBS),--workers $(JOBS)) $(if $(MOST_TESTS),--most-tests $(MOST_TESTS))

bench: $(READY)  ## Speed, memory and a soak; STAGES may name some of: size churn tenants explain incident predict dump shapes optional soak quiet compare
	$(BIN)/python -m bench $(STAGES)

generate: $(READY)  ## Write the dashboards, manifests, rules and runbooks from their sources
	$(BIN)/python -m tools.generate

image:  ## Build the image; ENGINE may be docker, podman or buildah
	$(ENGINE) build $(if $(BASE_IMAGE),--build-arg BASE_IMAGE=$(BASE_IMAGE)) --tag $(IMAGE) .

image-test: $(READY)  ## Build and run it with buildah on a locally made base; needs root on Debian
	$(BIN)/pytest tests/image/check_image.py

lock:  ## Pin the dependencies again; needs uv
	uv pip compile $(LOCK) pyproject.toml -o requirements/runtime.txt
	uv pip compile $(LOCK) requirements/build.in -o requirements/build.txt
	uv pip compile $(LOCK) requirements/dev.in -o requirements/dev.txt
LOCK := --quiet --universal --python-version 3.11 --generate-hashes --custom-compile-command "make lock"

tests/grafana/node_modules: tests/grafana/package-lock.json
	cd tests/grafana && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

$(READY): pyproject.toml requirements/dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@echo "Installing the pinned dependencies into .venv"
	$(BIN)/pip install --quiet --require-hashes -r requirements/dev.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
