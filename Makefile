PYTHON ?= python3
# uv is quicker, but ignores pip's settings. So pip stays where those name other packages, such as a CPU torch.
UV ?= $(shell $(PYTHON) -m pip config list 2>/dev/null | grep -Eq 'index|find-links' || command -v uv)
INSTALLED := .venv/.installed
PYTEST := .venv/bin/pytest --dist loadfile --no-loadscope-reorder

export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
export MLFLOW_DISABLE_TELEMETRY := true
export DO_NOT_TRACK := 1
# Every stage is a new process, and would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo setup docs lint check test lock

# Score the demo's runs, and show their verdicts. dvc.lock and metrics/ stay as they are.
demo: $(INSTALLED)
	@.venv/bin/cohortgate demo
	@echo "To see real DICOM images with both models' answers:  .venv/bin/cohortgate review data/runs/vlm"
	@echo "To see the outlines behind the verdict on nodules:  .venv/bin/cohortgate review data/runs/nodules"
	@echo "To browse these runs in MLflow:  . .venv/bin/activate && cohortgate ui"

setup: $(INSTALLED)

# Write the generated pages of the reference, and build the manual into site/. A broken link is an error.
docs: $(INSTALLED)
	.venv/bin/python -m manual
	.venv/bin/mkdocs build --strict

lint: $(INSTALLED)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

# The quick loop: all but the tests that need DVC, a server, a browser or the public data.
check: lint
	$(PYTEST) --numprocesses auto --maxprocesses 4 -m 'not slow and not browser and not realdata'

# Three workers even on two cores, since the slow tests spend much of their time waiting.
test: lint
	$(PYTEST) --numprocesses 3

# Pin the newest versions that pyproject.toml allows.
lock:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --editable '.[demo,dev]'
	(echo '# Written by `make lock`.' && .venv/bin/pip freeze --exclude-editable | sed 's/+cpu$$//') > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(if $(UV),"$(UV)" pip install --python .venv,.venv/bin/pip install --disable-pip-version-check) \
		--constraint constraints.txt --editable '.[demo,dev]'
	.venv/bin/cohortgate compile
	@touch $@
