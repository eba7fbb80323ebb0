# shellcheck shell=bash
# Makes conda-forge environments on first use. Sourced by ./dev, which sets $root.

cache=${CONVOY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/convoy}

# Prints the package manager to use, installing micromamba if there is none.
package_manager() {
  local own=$cache/micromamba platform=linux-64
  command -v micromamba || command -v mamba || command -v conda || {
    if [ ! -x "$own" ]; then
      [ "$(uname -m)" = x86_64 ] || platform=linux-$(uname -m)
      curl -fsSL --create-dirs -o "$own.partial" \
        "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform"
      chmod +x "$own.partial"
      mv "$own.partial" "$own"
    fi
    echo "$own"
  }
}

# Prints the .yml files that define the environment NAME, as one.
specification() {
  case $1 in
    cpu | cuda* | wheel) cat "${root:?}/environment.yml" && grep '^  - ' "$root/environments/$1.yml" ;;
    *) cat "$root/environments/$1.yml" ;;
  esac
}

# install_environment NAME PREFIX
install_environment() {
  local manager folder cuda=${CONDA_OVERRIDE_CUDA:-}
  manager=$(package_manager)
  folder=$(mktemp -d)
  specification "$1" >"$folder/environment.yml"
  # Login nodes have no driver for the solver to find.
  case $1 in cuda12) cuda=12.9 ;; cuda13 | wheel) cuda=13.0 ;; esac
  echo "dev: installing the $1 environment in $2" >&2
  CONDA_OVERRIDE_CUDA=$cuda "$manager" env create --yes --quiet --prefix "$2" --file "$folder/environment.yml" >&2
  rm -r "$folder"
}

# Prints the prefix of the environment NAME. Checkouts with the same specification share one.
environment() {
  local prefix
  prefix=$cache/$1-$(specification "$1" | sha256sum | cut -c1-8)
  mkdir -p "$cache"
  if [ ! -e "$prefix/.complete" ]; then
    rm -rf "$prefix"
    install_environment "$1" "$prefix"
    touch "$prefix/.complete"
  fi
  echo "$prefix"
}
