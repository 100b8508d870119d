# environment NAME PACKAGE...: prints the folder of an environment with these packages of conda-forge's, and makes
# it first if the cache has none.
environment() {
  local prefix=${STACKSHOT_ENVIRONMENTS:-${XDG_CACHE_HOME:-$HOME/.cache}/stackshot-environments}/$1
  if [[ ! -s $prefix/conda-meta/history ]]; then
    micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "${@:2}" >&2 || return
  fi
  echo "$prefix"
}
