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
