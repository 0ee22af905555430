# shellcheck shell=bash
# Finds or installs PostgreSQL's programs.

POSTGRES_OLDEST=14
POSTGRES_FROM_CONDA=18

# PostgreSQL refuses to run as root.
as_server_user() {
  if ! is_root; then
    "$@"
  elif has setpriv; then
    (cd / && setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@")
  else
    need sudo "it or setpriv runs PostgreSQL as the user nobody"
    (cd / && sudo -u nobody "$@")
  fi
}

is_usable_postgres() {
  local version
  [[ -x $1/postgres && -x $1/initdb && -x $1/pg_ctl ]] || return
  version=$(as_server_user "$1/postgres" --version) || return
  [[ $version =~ \)\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= POSTGRES_OLDEST))
}

# Sets POSTGRES_BIN to the first usable server: on the PATH, in Debian's folders, or in the cache.
find_postgres() {
  local on_path=''
  if has postgres; then
    on_path=$(dirname "$(readlink -f "$(command -v postgres)")")
  fi
  for POSTGRES_BIN in "$on_path" /usr/lib/postgresql/*/bin "$(conda_postgres_bin)"; do
    if is_usable_postgres "$POSTGRES_BIN"; then return 0; fi
  done
  return 1
}

conda_postgres_bin() { printf '%s\n' "$SLUSS_CACHE/postgresql-$POSTGRES_FROM_CONDA/bin"; }

install_conda_postgres() {
  install_once "postgresql-$POSTGRES_FROM_CONDA" conda_create "postgresql=$POSTGRES_FROM_CONDA"
  is_usable_postgres "$(conda_postgres_bin)" ||
    die "PostgreSQL does not run from $SLUSS_CACHE: set SLUSS_CACHE to a folder that all can read"
}

# Sets POSTGRES_BIN, installing a server if there is none.
use_postgres() {
  find_postgres && return
  if has micromamba; then
    install_conda_postgres
  elif can_apt_install; then
    apt_install postgresql
  fi
  find_postgres ||
    die "PostgreSQL $POSTGRES_OLDEST or later is missing: install it (apt-get install postgresql," \
      "brew install postgresql), or put micromamba on the PATH and this script will"
}
