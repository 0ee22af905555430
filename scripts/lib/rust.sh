# shellcheck shell=bash
# What cargo needs: a toolchain, and DuckDB's prebuilt library from its makers' npm package.

# The release that the `duckdb` crate in Cargo.toml is made for.
DUCKDB_VERSION=1.5.6-r.1

TARGET=$(absolute "${CARGO_TARGET_DIR:-$ROOT/target}")
export CARGO_TARGET_DIR=$TARGET

# The checksums are from `npm view @duckdb/node-bindings-PLATFORM@VERSION dist.integrity`.
choose_duckdb_package() {
  case $1 in
    'Linux x86_64')
      duckdb_platform=linux-x64 duckdb_library=libduckdb.so
      duckdb_sha512=IXcrZJE6kEqM0Z4wwdVnGBHX/frOS33VPNAwDXQ/Q+Fs84b058Qe94chrCCIcNJlG8Y3UHIUU4eBeCQxW5mN1Q==
      ;;
    'Linux aarch64')
      duckdb_platform=linux-arm64 duckdb_library=libduckdb.so
      duckdb_sha512=3jnUaDil1BrF/6vAZwVaInJ1xoBaWGHB4PDiUnzJWKCo8a8TLx9j7/gPyPl/UGRBftrYIuTihRZSfF4mWMgtWA==
      ;;
    'Darwin x86_64')
      duckdb_platform=darwin-x64 duckdb_library=libduckdb.dylib
      duckdb_sha512=tVwUZNvdQoaPJhrh3q2e6jxm1MhahNHJQK/pvCyco46NX0mEuGzlw9i0n2MArgsyzccdCwScOK9ctbyr+3oMbQ==
      ;;
    'Darwin arm64')
      duckdb_platform=darwin-arm64 duckdb_library=libduckdb.dylib
      duckdb_sha512=KFT/J/pyouuAD1jftAIfcWVRdorg+c/yVR/BJL8LJKrST+mYC4d7QSuQ+iXSYbFpHENUAeZUagXrMPtZT8Xzsg==
      ;;
    *) die "DuckDB has no prebuilt library for $1" ;;
  esac
}

download_duckdb() {
  local package=@duckdb/node-bindings-$duckdb_platform@$DUCKDB_VERSION archive
  need npm "it fetches DuckDB's prebuilt library; install Node.js"
  need openssl "it checks the download of DuckDB"
  mkdir "$1"
  archive=$1/$(cd "$1" && npm pack --loglevel error "$package")
  [[ $(openssl dgst -sha512 -binary "$archive" | openssl base64 -A) == "$duckdb_sha512" ]] ||
    die "$package does not have the checksum pinned in scripts/lib/rust.sh"
  tar -xzf "$archive" -C "$1" --strip-components 1 "package/$duckdb_library" package/LICENSE
  rm "$archive"
}

# place_duckdb FOLDER [MACHINE]: by rename, and only if it differs, because a running program may have
# it open. MACHINE is as `uname -sm` prints it.
place_duckdb() {
  choose_duckdb_package "${2:-$(uname -sm)}"
  local name=duckdb-$DUCKDB_VERSION-$duckdb_platform
  local cached=$SLUSS_CACHE/$name/$duckdb_library placed=$1/$duckdb_library
  install_once "$name" download_duckdb
  cmp -s "$cached" "$placed" && return
  mkdir -p "$1"
  cp "$cached" "$placed.$$"
  mv -f "$placed.$$" "$placed"
}

# Every profile links against the folder that .cargo/config.toml names, so that going between these
# scripts and plain cargo rebuilds nothing.
use_rust() {
  need cargo "install Rust with rustup"
  need cc "Rust needs a C compiler and linker (apt-get install build-essential)"
  export DUCKDB_LIB_DIR=$TARGET/debug/lib
  place_duckdb "$DUCKDB_LIB_DIR"
}
