PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
PHOTO := sample_media/photo.png
CLIP := sample_media/clip.mp4
CLIP_OUTPUTS := background,foreground,mask,plate,tracks,clips,review
DVR_VENV := build/dvr-scan
CONTRIB_VENV := build/opencv-contrib
RPCA_VENV := build/rpca
# For the peers that have no builds for ours.
OLD_PYTHON ?= python3.11
# The scripts in benchmarks/ that `make bench` runs. Each takes the data folder.
BENCHMARKS ?= speed jobs scaling masks events watching composites looks stacks codec spectrum fill

# Debian's packages with the photographs that the segmenter's scenes are made from.
PHOTOGRAPHS := lomiri-wallpapers-16.04 lomiri-wallpapers-20.04 mate-backgrounds palapeli-data \
	plasma-workspace-wallpapers tuxpaint-stamps-default

.PHONY: demo test lint package bench train clean
.PRECIOUS: $(VENV)/.with-%

demo: $(VENV)/.installed
	$(BIN)/mf compress $(PHOTO) -o demo --plot demo/compress.png --overwrite
	$(BIN)/mf separate $(CLIP) --outputs $(CLIP_OUTPUTS) -o demo --plot demo/separate.png --overwrite
	$(BIN)/mf separate sample_media/handheld.mp4 --outputs cutout,clean -o demo --overwrite
	$(BIN)/mf inspect $(PHOTO) --plot demo/inspect.png --overwrite
	$(BIN)/python scripts/overview.py demo
	@echo
	@echo "The results are in demo/. Start with overview.jpg and clip.review.html."

test: $(VENV)/.with-test
	$(BIN)/python -m compileall -q mfcli
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the sdist, and from that the wheel.
package: $(VENV)/.with-dev
	rm -rf dist *.egg-info
	$(BIN)/python -m build --quiet

ifdef DATA
bench: $(VENV)/.with-bench $(DVR_VENV)/bin/dvr-scan $(CONTRIB_VENV)/.installed $(RPCA_VENV)/.installed
	set -e; export DVR_SCAN="$(CURDIR)/$(DVR_VENV)/bin/dvr-scan"; \
	export CONTRIB_PYTHON="$(CURDIR)/$(CONTRIB_VENV)/bin/python"; \
	export RPCA_PYTHON="$(CURDIR)/$(RPCA_VENV)/bin/python"; \
	for name in $(BENCHMARKS); do echo; $(BIN)/python benchmarks/$$name.py "$(DATA)"; done
else
bench:
	$(error Name the data folder: make bench DATA=FOLDER. docs/benchmarks.md says what it holds)
endif

train: $(VENV)/.with-train build/photographs/usr
	$(BIN)/python -m scripts.segmenter build/photographs build/segmenter $(OPTIONS)

build/photographs/usr:
	mkdir -p build/photographs
	cd build/photographs && apt-get download $(PHOTOGRAPHS) && for each in *.deb; do dpkg -x $$each .; done

clean:
	rm -rf $(VENV) build demo dist *.egg-info

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e .
	touch $@

$(VENV)/.with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".[$*]"
	touch $@

# DVR-Scan needs another OpenCV than ours.
$(DVR_VENV)/bin/dvr-scan:
	$(OLD_PYTHON) -m venv $(DVR_VENV)
	$(DVR_VENV)/bin/pip install --quiet --disable-pip-version-check dvr-scan-headless==1.8.2.1

# So does the GSOC background subtractor.
$(CONTRIB_VENV)/.installed:
	$(PYTHON) -m venv $(CONTRIB_VENV)
	$(CONTRIB_VENV)/bin/pip install --quiet --disable-pip-version-check opencv-contrib-python-headless
	touch $@

$(RPCA_VENV)/.installed:
	$(OLD_PYTHON) -m venv $(RPCA_VENV)
	$(RPCA_VENV)/bin/pip install --quiet --disable-pip-version-check rpca==0.1.6 imageio-ffmpeg
	touch $@
