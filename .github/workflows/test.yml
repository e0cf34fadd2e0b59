name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      # The runner has PostgreSQL. Its own packages have no rclone that serves S3.
      - run: |
          conda create --yes --quiet --prefix "$RUNNER_TEMP/tools" --override-channels -c conda-forge 'rclone>=1.65'
          echo "$RUNNER_TEMP/tools/bin" >> "$GITHUB_PATH"
      - run: make test docs
