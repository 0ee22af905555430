# shellcheck shell=bash
# Python environments, one for each content of a requirements file.

create_venv() {
  need python3 "install Python 3.11 or later"
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    die "$(python3 --version) is too old: put Python 3.11 or later on the PATH as python3"
  python3 -m venv "$1" || die "Python cannot make a venv (apt-get install python3-venv)"
  # Without compiled bytecode, the benchmark's peers would start seconds late.
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check --compile --requirement "$2"
}

# use_venv NAME REQUIREMENTS: sets VENV to the environment's folder.
use_venv() {
  local name
  name=$1-$(cksum <"$2" | cut -d ' ' -f 1)
  install_once "$name" create_venv "$2"
  export VENV=$SLUSS_CACHE/$name
}
