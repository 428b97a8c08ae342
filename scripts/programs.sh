# shellcheck shell=bash
# Part of ./dev: finds the programs that the other parts need, and installs the missing ones.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/evalyard
PATH=$PATH:$CACHE/bin:$CACHE/programs/bin:$HOME/.cargo/bin

say() { printf '\n==> %s\n' "$*" >&2; }
die() { echo "dev: $*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }
can_apt() { [ "$(id -u)" = 0 ] && have apt-get; }

apt_install() {
  say "Installing $*"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

need_micromamba() {
  ! have micromamba || return 0
  local platform
  case $(uname -sm) in
    "Linux x86_64") platform=linux-64 ;;
    "Linux aarch64") platform=linux-aarch64 ;;
    "Darwin x86_64") platform=osx-64 ;;
    "Darwin arm64") platform=osx-arm64 ;;
    *) die "there is no micromamba for $(uname -sm); install kind, kubectl, helm and PostgreSQL yourself" ;;
  esac
  say "Installing micromamba in $CACHE"
  have curl || ! can_apt || apt_install curl ca-certificates
  curl -fsSL -o "$SCRATCH/micromamba" \
    "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform" ||
    die "could not download micromamba; install it yourself and try again"
  mkdir -p "$CACHE/bin"
  install "$SCRATCH/micromamba" "$CACHE/bin/"
}

# need PROGRAM PACKAGE: take it from conda-forge, which needs no root, unless it is on PATH.
need() {
  ! have "$1" || return 0
  need_micromamba
  say "Installing $2 in $CACHE"
  local verb=install
  [ -d "$CACHE/programs/conda-meta" ] || verb=create
  micromamba "$verb" -y -q -p "$CACHE/programs" -c conda-forge "$2" >&2
}

need_cargo() {
  have cargo || die "Rust is not installed; get it from https://rustup.rs"
  have cc || ! can_apt || apt_install gcc libc6-dev
  have cc || die "there is no C compiler; install gcc or clang"
}

# The newest PostgreSQL server among Debian's packages, or nothing.
debian_postgres() {
  local program
  for program in /usr/lib/postgresql/*/bin/postgres; do
    [ ! -x "$program" ] || echo "${program%/bin/postgres}"
  done | sort -V | tail -1
}

need_postgres() {
  if [ -n "$(debian_postgres)" ] || have postgres; then return; fi
  if can_apt; then apt_install postgresql; else need postgres postgresql; fi
}

# need_python NAME PACKAGE...: a Python environment in $CACHE/NAME with these packages.
need_python() {
  local home=$CACHE/$1
  shift
  [ "$(cat "$home/packages" 2>/dev/null)" != "$*" ] || return 0
  say "Installing Python packages in $home"
  if ! python3 -m venv --clear "$home" >/dev/null 2>&1; then
    need_micromamba
    rm -rf "$home"
    micromamba create -y -q -p "$home" -c conda-forge python pip >&2
  fi
  "$home/bin/python" -m pip install -q "$@" >&2
  echo "$*" >"$home/packages"
}

# For the viewer's tests. The driver finds the browser.
need_chromium() {
  ! have chromedriver || return 0
  can_apt || die "there is no chromedriver; install Chromium and its driver (on Debian: chromium-driver)"
  apt_install chromium chromium-driver
}

# The official SDK, with which the tests make an MCP server.
need_mcp_sdk() { need_python mcp mcp==2.4.1; }

# AutoGen and LangGraph for examples/external, and Anthropic's SDK. Few of their files are ever imported.
need_frameworks() {
  local pins
  mapfile -t pins < <(grep -v '^#' "$ROOT/examples/external/requirements.txt")
  need_python frameworks --no-deps --no-compile "${pins[@]}" anthropic==2.25.0 docstring-parser==0.18.0
}

# Unpacked, not installed, which would start it as a service.
need_pgbouncer() {
  ! have pgbouncer || return 0
  can_apt || die "the local suite needs pgbouncer on PATH; install it with your package manager"
  apt_install libevent-2.1-7 libc-ares2
  (cd "$SCRATCH" && apt-get download -qq -o APT::Sandbox::User=root pgbouncer && dpkg -x pgbouncer_*.deb pgbouncer)
  install -D "$SCRATCH/pgbouncer/usr/sbin/pgbouncer" "$CACHE/bin/pgbouncer"
}

# Debian's package is unpacked, because installing it would start a server. conda-forge's has no promtool.
need_prometheus() {
  if have prometheus && have promtool; then return; fi
  can_apt || die "prometheus and promtool are not installed; get both from https://prometheus.io/download"
  say "Installing prometheus in $CACHE"
  apt-get update -qq
  (cd "$SCRATCH" && apt-get download -qq -o APT::Sandbox::User=root prometheus && dpkg -x prometheus_*.deb prometheus)
  mkdir -p "$CACHE/bin"
  install "$SCRATCH"/prometheus/usr/bin/{prometheus,promtool} "$CACHE/bin/"
}

# built PROFILE: where cargo puts the binary.
built() { echo "${CARGO_TARGET_DIR:-$ROOT/target}/${1/dev/debug}/evalyard"; }
