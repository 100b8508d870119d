# private_apt FOLDER DEBIAN_ARCH ARGUMENT...: apt-get with the machine's sources, but with its state in FOLDER. So it
# needs no root, leaves the machine's packages alone, and serves any architecture.
private_apt() {
  local folder=$1 architecture=$2
  mkdir -p "$folder"/{lists,archives}/partial
  apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
    -o Dir::State::Lists="$folder/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$folder" \
    -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true "${@:3}"
}

debian_architecture() {
  case $1 in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    *) echo "The architecture must be x86_64 or aarch64, and not '$1'." >&2 && return 2 ;;
  esac
}

# fetch_sources FOLDER NAME[=VERSION]...: downloads Debian's source packages into the current folder.
fetch_sources() {
  local folder=$1 options=(-o Dir::Etc::SourceList="$1/sources.list" -o Dir::Etc::SourceParts=/dev/null)
  mkdir -p "$folder"
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' 'Identifier: Packages' |
    sort -u >"$folder/sources.list"
  [[ -s $folder/sources.list ]] || { echo "This needs Debian, and its package lists: run apt-get update." >&2 && return 1; }
  private_apt "$folder" all "${options[@]}" update >&2 &&
    private_apt "$folder" all "${options[@]}" source --download-only --only-source "${@:2}" >&2
}

# source_of PACKAGE: prints the folder with the source of an installed package, and unpacks it if the cache has none.
source_of() {
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/stackshot-sources wanted
  wanted=$(dpkg-query -W -f '${source:Package}=${source:Version}' "$1") || return
  local folder=$cache/${wanted/=/-}
  if [[ ! -d $folder/source ]]; then
    mkdir -p "$folder"
    (cd "$folder" && rm -rf partial && fetch_sources "$cache/apt" "$wanted" &&
      dpkg-source -q --no-check --no-copy -x ./*.dsc partial >&2 && mv partial source) || return
  fi
  echo "$folder/source"
}
