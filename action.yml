name: warpgauge
description: Check GPU kernels, time them on your GPUs, and fail on a regression
branding: {icon: activity, color: green}

inputs:
  kernel:
    description: Globs of the files to test, separated by blanks or lines; quote one that holds a blank
    required: true
  config:
    description: The config with the targets (default warpgauge.yml or gpuci.yml, if there is one)
  target:
    description: The targets to use, separated by commas (default all of the config)
  args:
    description: More flags for `warpgauge test`
  gate:
    description: Whether a pull request is compared with its base branch
    default: 'true'
  max-slowdown:
    description: The gate's limit on a GPU
    default: 5%
  max-growth:
    description: The gate's limit on the CPU engine
    default: 5%
  comment:
    description: Whether a pull request gets a comment, which is updated in place
    default: 'true'
  github-token:
    description: For the comment; it needs pull-requests write
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass, fail or error
    value: ${{ steps.test.outputs.verdict }}
  results:
    description: A folder with the results as JSON, Markdown, JUnit XML, CSV and SARIF
    value: ${{ steps.test.outputs.results }}

runs:
  using: composite
  steps:
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/warpgauge-ccache
        key: warpgauge-${{ runner.os }}-${{ runner.arch }}-${{ github.action_ref }}
        restore-keys: warpgauge-${{ runner.os }}-${{ runner.arch }}-
    - name: Build warpgauge
      shell: bash
      env:
        CCACHE_DIR: ${{ runner.temp }}/warpgauge-ccache
      run: make -C "$GITHUB_ACTION_PATH" build
    - id: test
      name: Test the kernels
      shell: bash
      env:
        INPUTS: ${{ toJSON(inputs) }}
      run: exec python3 "$GITHUB_ACTION_PATH/scripts/action.py" "$GITHUB_ACTION_PATH/build/bin/warpgauge"
    - name: End any rented machine that is left
      if: always()
      shell: bash
      # The journal of leases goes with the job, so no later command would sweep it.
      run: |
        program="$GITHUB_ACTION_PATH/build/bin/warpgauge"
        if [ -x "$program" ]; then "$program" leases --release; fi
