# shellcheck shell=bash
# Part of ./dev: the test suites. One that cannot run fails; none is skipped in silence.

suite_lint() {
  need shellcheck shellcheck
  need helm kubernetes-helm
  cargo fmt --check
  # `data` and `cluster` are not among the default targets.
  cargo clippy --locked --all-targets -- -D warnings
  cargo clippy --locked --test data --test cluster -- -D warnings
  shellcheck -x dev .ci/run scripts/{*.sh,minicluster,rootfs,real-model/serve} "$CHART"/files/*.sh
  need_python linters ruff mypy
  "$CACHE/linters/bin/ruff" check --quiet --no-cache .
  "$CACHE/linters/bin/ruff" format --check --quiet --no-cache .
  "$CACHE/linters/bin/mypy" --disallow-untyped-defs --ignore-missing-imports --cache-dir "$SCRATCH/mypy" \
    benches scripts examples
  need_frameworks
  "$CACHE/linters/bin/mypy" --strict --python-executable "$CACHE/frameworks/bin/python" --cache-dir "$CACHE/mypy" \
    examples/external tests/local/external
  local archive
  archive=$(package_chart)
  helm lint --strict --quiet "$archive"
  helm lint --strict --quiet "$archive" -f tests/chart/values.yaml
}

suite_unit() {
  need_postgres
  cargo test --locked --lib -- "$@"
}

suite_local() {
  need_chromium
  need_mcp_sdk
  need_frameworks
  need openssl openssl
  need_postgres
  need_pgbouncer
  cargo test --locked --test local -- "$@"
}

suite_data() {
  [ -d "${EVALYARD_DATA:-}" ] || die "the data suite needs EVALYARD_DATA to name a folder; see docs/development.md"
  need_postgres
  cargo test --locked --test data -- "$@"
}

suite_cluster() {
  borrow_cluster
  deploy "${EVALYARD_PROFILE:-dev}"
  "${DRIVER}_load_prometheus"
  need openssl openssl
  "${DRIVER}_load_agents"
  # The tests mostly wait for Kubernetes, so there can be more of them than cores.
  RUST_TEST_THREADS=${RUST_TEST_THREADS:-4} cargo test --locked --test cluster -- "$@"
}

# Both protocols, each with a tool call, against llama.cpp. The model is too small for its answers to be checked.
suite_model() {
  need_postgres
  need_micromamba
  need python3 python
  need curl curl
  scripts/real-model/serve install
  cargo build --locked --bin evalyard
  local port batch fact
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  scripts/real-model/serve 127.0.0.1 "$port" --threads 1 >"$SCRATCH/llama.log" 2>&1 &
  MODEL_PID=$!
  curl -fs -o /dev/null --noproxy '*' --retry 120 --retry-delay 1 --retry-all-errors "http://127.0.0.1:$port/health" ||
    die "llama.cpp did not start: $(tail -n 5 "$SCRATCH/llama.log")"

  sed "s|@ADDRESS@|http://127.0.0.1:$port|" scripts/real-model/check.yaml.in >"$SCRATCH/check.yaml"
  local evalyard=(env -u EVALYARD_DATABASE_URL "XDG_DATA_HOME=$SCRATCH/data" "$(built dev)")
  "${evalyard[@]}" run -f "$SCRATCH/check.yaml" -o json >"$SCRATCH/status"
  [ "$(grep -cE '"(completed": 1|answered": 2|incomplete": false)\b' "$SCRATCH/status")" = 6 ] ||
    die "each batch should complete one run in two counted calls: $(cat "$SCRATCH/status")"
  for batch in openai anthropic; do
    "${evalyard[@]}" trace --local -n default "$batch" sum
    "${evalyard[@]}" trace --local -n default "$batch" sum -o json >"$SCRATCH/trace"
    for fact in '"tool_call"' '"calculator"' '"tool_result",'; do
      grep -qF "$fact" "$SCRATCH/trace" || die "the trace of $batch lacks $fact"
    done
  done
  kill "$MODEL_PID"
  MODEL_PID=
}

chaos() {
  if [ "${1:-}" = --without-claim-check ]; then
    export EVALYARD_CHAOS_WITHOUT_CLAIM_CHECK=yes
    shift
  fi
  [[ "$*" =~ ^[0-9\ ]*$ ]] || die "seeds are whole numbers; see ./dev help"
  need_cargo
  local seed
  for seed in "${@:-1}"; do
    borrow_cluster
    # A debug build cannot keep up on two cores, and its model calls time out.
    deploy "${EVALYARD_PROFILE:-release}"
    EVALYARD_CHAOS_SEED=$seed cargo test --locked --test cluster -- --nocapture chaos::
    # Kubernetes' own controllers wait longer after each loss of the API server, until they fail a seed by themselves.
    if [ -n "${THROWAWAY_CLUSTER:-}" ]; then
      cluster_down
      rm -rf "${SCRATCH:?}"/*
    fi
  done
}

suite_package() {
  need helm kubernetes-helm
  local archive values version file packaged
  archive=$(package_chart)
  for values in tests/chart/values.yaml "$CHART/values.yaml"; do
    helm template evalyard "$archive" -f "$values" >"$SCRATCH/rendered"
    helm template evalyard "$archive" -f "$values" | diff "$SCRATCH/rendered" - || die "the chart renders differently each time"
  done
  for file in crds/*.yaml; do
    grep -q "name: $(basename "$file" .yaml).evalyard.dev" "$SCRATCH/rendered" || die "the packaged chart lacks $file"
  done
  version=$(cargo pkgid)
  [ "${version##*[#@]}" = "${IMAGE##*:}" ] || die "appVersion in Chart.yaml is not the version in Cargo.toml"

  need_prometheus
  promtool test rules tests/chart/alerts.yaml
  # Argo CD's Lua is 5.1, whichever one is on PATH.
  need "$CACHE/programs/bin/lua" lua=5.1
  "$CACHE/programs/bin/lua" tests/chart/health.lua

  # Cargo lists, beside the binary, every file that went into it. Spaces in names are escaped.
  cargo build --locked --bin evalyard
  packaged=$(cargo package --list --allow-dirty)
  cut -d: -f2- "$(built dev).d" | xargs -n 1 realpath >"$SCRATCH/inputs"
  grep -q /src/main.rs "$SCRATCH/inputs" || die "$(built dev).d does not list the sources"
  while read -r file; do
    file=${file#"$(pwd -P)/"}
    [ -d "$file" ] || grep -qxF "$file" <<<"$packaged" || die "the binary needs $file; add it to include in Cargo.toml"
  done <"$SCRATCH/inputs"
}

run_suites() {
  local suites=() suite omitted=
  while [ $# -gt 0 ] && [ "$1" != -- ]; do
    declare -F "suite_$1" >/dev/null || die "there is no suite \"$1\"; choose from lint, unit, local, data, cluster, package, model"
    suites+=("$1")
    shift
  done
  [ $# -eq 0 ] || shift
  if [ ${#suites[@]} -eq 0 ]; then
    suites=(lint unit local package cluster)
    if [ -n "${EVALYARD_DATA:-}" ]; then suites+=(data); else omitted=yes; fi
  fi
  need_cargo
  for suite in "${suites[@]}"; do
    say "Suite: $suite"
    "suite_$suite" "$@"
  done
  say "Passed in $SECONDS s: ${suites[*]}"
  [ -z "$omitted" ] || echo "The data suite was not asked for and did not run. Set EVALYARD_DATA to include it." >&2
}
