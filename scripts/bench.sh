# shellcheck shell=bash
# Part of ./dev: the benchmarks. docs/performance.md has the method.

bench() {
  local names=("$@") name python=$CACHE/bench/bin/python
  [ $# -gt 0 ] || names=(throughput slow-model reading wide jobs operator)
  can_apt || die "the benchmarks need root on Debian, for PostgreSQL and minicluster"
  need_postgres
  [ -x /usr/bin/time ] || apt_install time
  # shellcheck disable=SC2046 # one package a line
  need_python bench $(cat benches/requirements.txt)
  build_static release
  install "$(built release)" "$SCRATCH/evalyard"
  export EVALYARD=$SCRATCH/evalyard PYTHONDONTWRITEBYTECODE=1
  ulimit -n "$(ulimit -Hn)"

  for name in "${names[@]}"; do
    say "Benchmark: $name"
    case $name in
      throughput | slow-model | reading | wide)
        # A server with PostgreSQL's own defaults. The wrapper would turn fsync off.
        # shellcheck disable=SC2016 # for the inner shell to expand
        pg_virtualenv -t -o fsync=on sh -c \
          '"$0" benches/main.py "$1" "postgres://$PGUSER:$PGPASSWORD@127.0.0.1:$PGPORT/postgres?sslmode=disable"' \
          "$python" "$name"
        ;;
      jobs | operator)
        borrow_cluster
        [ "$DRIVER" = minicluster ] || die "the $name benchmark needs minicluster, and Docker is running"
        deploy release
        minicluster_exec "$python" benches/main.py "$name"
        ;;
      *) die "there is no benchmark \"$name\"; choose from throughput, slow-model, reading, wide, jobs, operator" ;;
    esac
  done
}
