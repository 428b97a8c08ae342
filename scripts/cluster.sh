# shellcheck shell=bash
# Part of ./dev: the development cluster. Its two drivers, kind and minicluster, have the same functions.

NAMESPACE=evalyard-system
CHART=$ROOT/charts/evalyard
# Images are loaded under the chart's default names, so that it installs with no values.
IMAGE=docker.io/library/evalyard:$(sed -n 's/^appVersion: "\(.*\)"/\1/p' "$CHART/Chart.yaml")
POSTGRES_IMAGE=docker.io/library/$(sed -n 's/^  image: \(postgres:.*\)/\1/p' "$CHART/values.yaml")
SANDBOX_IMAGE=$(grep -om1 'docker.io/library/python:[^"]*' "$ROOT/src/api/sandbox.rs")
AGENTS_IMAGE=docker.io/library/evalyard-agents:1

KIND_KUBECONFIG=$CACHE/kind.kubeconfig

kind_running() { [ -f "$KIND_KUBECONFIG" ] && docker exec evalyard-control-plane true 2>/dev/null; }
kind_select() { export KUBECONFIG=$KIND_KUBECONFIG; }
kind_exec() { docker exec -i evalyard-control-plane "$@"; }

kind_up() {
  need kind kubernetes-kind
  need kubectl kubernetes-client
  need helm kubernetes-helm
  kind_down
  mkdir -p "$CACHE"
  kind create cluster --name evalyard --kubeconfig "$KIND_KUBECONFIG" --wait 2m
}

kind_down() {
  [ -f "$KIND_KUBECONFIG" ] || return 0
  kind delete cluster --name evalyard --kubeconfig "$KIND_KUBECONFIG"
  rm -f "$KIND_KUBECONFIG"
}

kind_load() {
  docker build --build-arg "PROFILE=$1" -t "$IMAGE" "$ROOT"
  kind load docker-image --name evalyard "$IMAGE"
}

kind_load_agents() {
  docker build -t "$AGENTS_IMAGE" "$ROOT/examples/external"
  kind load docker-image --name evalyard "$AGENTS_IMAGE"
}

minicluster() { "$ROOT/scripts/minicluster" "$@"; }
minicluster_running() { [ "$(uname)" = Linux ] && minicluster running; }
minicluster_select() { eval "$(minicluster env)"; }
minicluster_exec() { minicluster exec "$@"; }
minicluster_down() { [ "$(uname)" != Linux ] || minicluster down; }

minicluster_up() {
  need_micromamba
  minicluster install
  minicluster up >/dev/null
  load_postgres_stand_in
  load_sandbox_stand_in
}

# Nothing can be pulled, so this machine's PostgreSQL stands in for the official image.
load_postgres_stand_in() {
  [ -n "$(debian_postgres)" ] || apt_install postgresql
  local home files=$SCRATCH/postgres
  home=$(debian_postgres)
  "$ROOT/scripts/rootfs" "$files" "$home"/{bin,lib/{plpgsql,dict_snowball}.so} \
    "/usr/share/postgresql/${home##*/}" /usr/share/zoneinfo /bin/{sh,cat,chmod,mv,rm}
  ln -sr "$files$home"/bin/* "$files/usr/bin/"
  echo postgres:x:999:999::/tmp:/bin/sh >"$files/etc/passwd"
  minicluster image "$POSTGRES_IMAGE" "$files"
}

# Likewise, Debian's Python and Bash stand in for the sandbox's default image.
load_sandbox_stand_in() {
  [ -x /usr/bin/python3 ] || apt_install python3
  local library files=$SCRATCH/sandbox
  library=$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
  "$ROOT/scripts/rootfs" "$files" /usr/bin/{python3,env,head,sort,tail,wc} "$library" /bin/{bash,sh,cat,grep,ls,sleep}
  rm -rf "$files$library"/config-*
  minicluster image "$SANDBOX_IMAGE" "$files" python3
}

# For the monitoring test. kind pulls the official image; here this machine's Prometheus stands in for it.
kind_load_prometheus() { :; }
minicluster_load_prometheus() {
  need_prometheus
  local program
  program=$(command -v prometheus)
  "$ROOT/scripts/rootfs" "$SCRATCH/prometheus-image" "$program"
  install -d "$SCRATCH/prometheus-image/opt"
  mv "$SCRATCH/prometheus-image$program" "$SCRATCH/prometheus-image/opt/"
  minicluster image docker.io/prom/prometheus:v2.42.0 "$SCRATCH/prometheus-image" /opt/prometheus
}

# Stands in for the image of examples/external/Dockerfile, with the Python that the local tests use.
minicluster_load_agents() {
  need_frameworks
  local python=$CACHE/frameworks/bin/python files=$SCRATCH/agents real library packages parts
  # The image is read-only, so what it imports is compiled here.
  (cd "$ROOT/examples/external" && OPENAI_API_KEY=none "$python" -c 'import autogen_team, langgraph_agent')
  real=$(realpath "$python")
  library=$("$python" -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
  packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  mapfile -t parts < <(find "$library" "$packages" -mindepth 1 -maxdepth 1 -regextype posix-extended \
    ! -regex '.*/(site-packages|test|idlelib|config-[^/]*|pip|setuptools|mypyc?|[^/]*__mypyc[^/]*|anthropic)')
  "$ROOT/scripts/rootfs" "$files" "$real" "${parts[@]}"
  ln -sfn "$real" "$files/usr/bin/python3"
  echo "import site; site.addsitedir('$packages'); site.addsitedir('/agents')" >"$files$library/sitecustomize.py"
  install -D -m 644 -t "$files/agents" "$ROOT"/examples/external/*.py
  minicluster image "$AGENTS_IMAGE" "$files" python3
}

# Only the last crate is built for static linking, so the dependencies are shared with `cargo test`,
# which puts its own binary back when it next runs.
build_static() {
  need_cargo
  cargo rustc --locked --profile "$1" --bin evalyard -- -C target-feature=+crt-static
}

# The same files as the Dockerfile's image.
minicluster_load() {
  local files=$SCRATCH/image
  build_static "$1"
  install -d "$files"
  install -D -s "$(built "$1")" "$files/usr/local/bin/evalyard"
  install -D -m 644 {,"$files"}/etc/ssl/certs/ca-certificates.crt
  minicluster image "$IMAGE" "$files" /usr/local/bin/evalyard
}

# Sets DRIVER to that of the running cluster, else to one that can work here, else fails.
choose_driver() {
  if minicluster_running; then DRIVER=minicluster
  elif docker info >/dev/null 2>&1; then DRIVER=kind
  elif can_apt; then DRIVER=minicluster
  else return 1
  fi
  "${DRIVER}_select"
  # These would take Helm to another cluster, whatever KUBECONFIG says.
  unset "${!HELM_KUBE@}" HELM_NAMESPACE
  export EVALYARD_TEST_KUBECONFIG=$KUBECONFIG
}

need_cluster() {
  if ! choose_driver || ! "${DRIVER}_running"; then die "no cluster is running; start one with ./dev up"; fi
}

cluster_up() {
  choose_driver || die "a cluster needs a Docker engine, or root on Debian; this machine offers neither"
  ! "${DRIVER}_running" || return 0
  say "Starting a cluster with $DRIVER"
  "${DRIVER}_up"
}

# Uses the cluster that `./dev up` left, or else starts one that ends with this command.
borrow_cluster() {
  # shellcheck disable=SC2034 # read by the exit trap in ./dev
  if choose_driver && ! "${DRIVER}_running"; then THROWAWAY_CLUSTER=yes; fi
  cluster_up
}

cluster_down() {
  minicluster_down
  kind_down
}

print_exports() {
  printf 'export KUBECONFIG=%q EVALYARD_TEST_KUBECONFIG=%q\n' "$KUBECONFIG" "$KUBECONFIG"
  # shellcheck disable=SC2016 # for the caller's shell to expand
  printf 'export PATH=%q:%q:"$PATH"\n' "$(dirname "$(command -v kubectl)")" "$(dirname "$(command -v helm)")"
}

# Prints the path of the archive. Helm notes the link to crds/ on standard error each time.
package_chart() {
  helm package "$CHART" --destination "$SCRATCH/chart" >"$SCRATCH/helm.log" 2>&1 || die "$(cat "$SCRATCH/helm.log")"
  echo "$SCRATCH"/chart/*.tgz
}

# deploy PROFILE: installs from the packaged chart, as a user would.
deploy() {
  local archive installed workload
  say "Building the image ($1 profile)"
  "${DRIVER}_load" "$1"
  say "Installing the chart in $NAMESPACE"
  archive=$(package_chart)
  kubectl apply -f - >/dev/null <<YAML
{apiVersion: v1, kind: Namespace, metadata: {name: $NAMESPACE, labels: {pod-security.kubernetes.io/enforce: restricted}}}
YAML
  installed=$(kubectl -n $NAMESPACE get deployment evalyard --ignore-not-found -o name)
  helm upgrade --install evalyard "$archive" -n $NAMESPACE >/dev/null
  # The tag has not changed, so Helm leaves the old operator running.
  [ -z "$installed" ] || kubectl -n $NAMESPACE rollout restart "$installed"
  for workload in statefulset/evalyard-postgres deployment/evalyard; do
    kubectl -n $NAMESPACE rollout status $workload --timeout 3m && continue
    kubectl -n $NAMESPACE get pods,events >&2
    kubectl -n $NAMESPACE logs -l app.kubernetes.io/instance=evalyard --prefix --tail 30 >&2 || true
    die "$workload did not become ready"
  done
}
