# environment NAME PACKAGE...: prints the folder of an environment with these packages of conda-forge's, and first
# makes it, or adds those that the cache's lacks.
environment() {
  local prefix=${STACKSHOT_ENVIRONMENTS:-${XDG_CACHE_HOME:-$HOME/.cache}/stackshot-environments}/$1 action=create
  [[ ! -s $prefix/conda-meta/history ]] || action=install
  if [[ ! -e $prefix/asked-for ]] || printf '%s\n' "${@:2}" | grep -qvxFf "$prefix/asked-for"; then
    micromamba "$action" -q -y --no-pyc -p "$prefix" --override-channels -c conda-forge "${@:2}" >&2 || return
    printf '%s\n' "${@:2}" >>"$prefix/asked-for"
  fi
  echo "$prefix"
}
