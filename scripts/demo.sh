# shellcheck shell=bash
# Part of ./dev: runs examples/sums.yaml, on a cluster where there can be one.

DEMO_NAMESPACE=evalyard-demo

demo() {
  base_url=${EVALYARD_BASE_URL:-} model=${EVALYARD_MODEL:-} api_key=${EVALYARD_API_KEY:-}
  while [ $# -gt 0 ]; do
    case $1 in
      --base-url) base_url=${2:-} ;;
      --model) model=${2:-} ;;
      --api-key) api_key=${2:-} ;;
      *) die "demo takes --base-url URL, --model NAME and --api-key KEY, not ${1%%=*}" ;;
    esac
    [ $# -ge 2 ] || die "$1 needs a value"
    shift 2
  done

  if [ -z "$base_url$model$api_key" ]; then
    say "No model was given, so a scripted one answers: the scores say nothing about any real model."
    echo "For a real one: ./dev demo --base-url URL --model NAME --api-key KEY" >&2
  else
    [ -n "$base_url" ] || die "the demo needs --base-url too, such as http://localhost:11434/v1"
    [ -n "$model" ] || die "the demo needs --model too, the name that the server knows the model by"
    [[ $base_url =~ ^(https?)://([A-Za-z0-9._-]+|\[[0-9a-fA-F:]+\])(:([0-9]+))?(/.*)?$ ]] ||
      die "--base-url must look like http://HOST[:PORT][/PATH], or the same with https"
    scheme=${BASH_REMATCH[1]} host=${BASH_REMATCH[2]} port=${BASH_REMATCH[4]} path=${BASH_REMATCH[5]}
  fi

  if ! choose_driver; then
    say "A cluster needs a Docker engine, or root on Debian. With neither, the example runs through \`evalyard run\`."
    demo_without_cluster
  elif [ "$DRIVER" = kind ] && [[ ${host:-} =~ ^(localhost|127\..*|\[::1\])$ ]]; then
    say "Pods in kind cannot reach $host on this machine, so the example runs through \`evalyard run\`."
    demo_without_cluster
  else
    demo_on_cluster
  fi
}

yaml_string() { printf "'%s'" "$(printf %s "$1" | sed "s/'/''/g")"; }

# The example ends with its batch's spec, which these lines continue. A new id makes each demo a new batch.
demo_manifest() {
  cat examples/sums.yaml
  echo "  batchId: sums-$(date +%Y%m%d-%H%M%S)"
  [ -n "$base_url" ] || return 0
  echo "  model:"
  echo "    baseUrl: $(yaml_string "$base_url")"
  echo "    name: $(yaml_string "$model")"
  [ -z "$api_key" ] || echo "    apiKeySecretRef: {name: model, key: EVALYARD_API_KEY}"
}

demo_without_cluster() {
  local profile=${EVALYARD_PROFILE:-release} address=127.0.0.1:$((20000 + RANDOM % 10000))
  need_cargo
  need_postgres
  cargo build --locked --profile "$profile" --bin evalyard
  if [ -z "$base_url" ]; then
    "$(built "$profile")" scripted-model --listen "$address" &
    # shellcheck disable=SC2034 # read by the exit trap in ./dev
    MODEL_PID=$!
  fi
  demo_manifest | sed "s,//scripted-model:8000,//$address," >"$SCRATCH/sums.yaml"
  EVALYARD_API_KEY=$api_key env -u EVALYARD_DATABASE_URL "$(built "$profile")" run -f "$SCRATCH/sums.yaml"
  say "That file was a temporary copy of examples/sums.yaml. For a manifest of your own: $(built "$profile") init"
}

in_demo() { kubectl -n $DEMO_NAMESPACE "$@"; }

demo_on_cluster() {
  borrow_cluster
  if [ -n "$base_url" ] && [ "$DRIVER" = minicluster ]; then
    local default_port=80
    [ "$scheme" = http ] || default_port=443
    base_url=$scheme://$(minicluster relay "$host" "${port:-$default_port}")${port:+:$port}$path
  fi
  deploy "${EVALYARD_PROFILE:-release}"

  say "Applying examples/sums.yaml in $DEMO_NAMESPACE"
  kubectl create namespace $DEMO_NAMESPACE --dry-run=client -o yaml | kubectl apply -f - >/dev/null
  in_demo delete evalbatch/sums secret/model --ignore-not-found >/dev/null
  if [ -z "$base_url" ]; then
    in_demo apply -f examples/scripted-model.yaml
    in_demo rollout status deployment/scripted-model --timeout 1m
  elif [ -n "$api_key" ]; then
    printf %s "$api_key" | in_demo create secret generic model --from-file EVALYARD_API_KEY=/dev/stdin
  fi
  demo_manifest | in_demo apply -f -

  say "kubectl get evalbatches -n $DEMO_NAMESPACE"
  follow_batch
  if [ -n "${THROWAWAY_CLUSTER:-}" ]; then
    say "Done; removing the cluster. To keep one and look around: ./dev up && ./dev demo"
  else
    say "Done. Look around with: eval \"\$(./dev env)\"; kubectl -n $DEMO_NAMESPACE describe evalbatch sums"
  fi
}

# Prints the batch's row whenever anything but its age changes, until it is finished or stuck.
follow_batch() {
  local phase table row shown='' changed=$SECONDS
  while sleep 1; do
    phase=$(in_demo get evalbatch sums -o 'jsonpath={.status.phase}')
    table=$(in_demo get evalbatch sums)
    row=${table#*$'\n'}
    if [ "${row% *}" != "$shown" ]; then
      # Columns move as their contents grow, so a row needs the heading that came with it.
      if [ "${table%$'\n'*}" = "${heading:-}" ]; then echo "$row"; else echo "$table"; fi
      heading=${table%$'\n'*} shown=${row% *} changed=$SECONDS
    fi
    [ "$phase" != Completed ] || return 0
    if [ "$phase" = Blocked ] || [ $((SECONDS - changed)) -gt 900 ]; then
      die "the batch is stuck: $(in_demo get evalbatch sums -o 'jsonpath={.status.conditions[?(@.type=="Ready")].message}')"
    fi
  done
}
