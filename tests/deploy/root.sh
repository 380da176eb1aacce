# Bare Debian 12 roots, for the tests beside this file. They need root, and change nothing on this
# machine beyond installing their tools.
#
# ALLOCWATCH_BARE_ROOT names a folder in which debootstrap's result is kept between runs. It is only
# ever read: each root is an overlay on it.
# shellcheck shell=bash disable=SC2034

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

step() { printf '== %s\n' "$*" >&2; }

fail() {
  printf 'FAILED: %s\n' "$*" >&2
  exit 1
}

# expect PATTERN COMMAND...: the command succeeds, and a line of its output matches.
expect() {
  local output
  output=$("${@:2}") || fail "${*:2} ended with $?: $output"
  grep -qE -- "$1" <<<"$output" || fail "no '$1' from ${*:2}: $output"
}

# await COMMAND...: tries it until it succeeds.
await() {
  local deadline=$((SECONDS + 90))
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || "$@" || fail "gave up waiting for: $*"
    sleep 0.2
  done
}

# isolate "$@": starts the calling script again with mounts and processes of its own, which end
# with it, and with the empty folder $scratch.
isolate() {
  scratch=${ALLOCWATCH_ISOLATED_IN:-}
  unset ALLOCWATCH_ISOLATED_IN
  [[ -z $scratch ]] || return 0
  ((EUID == 0)) || die "This test needs root."
  install_packages debootstrap
  scratch=$(mktemp -d)
  trap 'rm -rf --one-file-system "$scratch"' EXIT
  ALLOCWATCH_ISOLATED_IN=$scratch unshare --mount --pid --mount-proc --kill-child "$0" "$@"
  exit
}

# new_root NAME [PARENT]: mounts $scratch/NAME, a bare root or a copy of the root PARENT, which
# must not change afterwards.
new_root() {
  local bare=${ALLOCWATCH_BARE_ROOT:-$scratch/bare} folder=$scratch/$1
  if [[ ! -e $bare ]]; then
    step "debootstrap"
    debootstrap --variant=minbase bookworm "$bare.part" >/dev/null
    mv "$bare.part" "$bare"
  fi
  mkdir -m 755 "$folder"{,.changes,.work}
  mount -t overlay overlay "$folder" \
    -o "lowerdir=${2:+$scratch/$2.changes:}$bare,upperdir=$folder.changes,workdir=$folder.work"
  cat /etc/resolv.conf >"$folder/etc/resolv.conf"
  echo "127.0.0.1 localhost $HOSTNAME" >"$folder/etc/hosts"
}

# in_root NAME COMMAND...: runs it there, with a clean environment. The kernel's file systems, and
# /dev/shm, last for that command.
in_root() {
  # shellcheck disable=SC2016
  unshare --mount sh -ec '
    mount -t proc proc "$0/proc"
    mount -t sysfs -o ro sysfs "$0/sys"
    mount -t tmpfs tmpfs "$0/dev/shm"
    mount -t devpts -o newinstance,ptmxmode=666 devpts "$0/dev/pts"
    exec chroot "$0" env -i HOME=/root LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
      PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin "$@"' "$scratch/$1" "${@:2}"
}

# install_in NAME PACKAGE...
install_in() {
  in_root "$1" apt-get update -qq
  in_root "$1" apt-get install -qq -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
    "${@:2}" >/dev/null
}

# find_package PATTERN [FOLDER]: the one such package there, or where scripts/release puts them.
find_package() {
  local folder=${2:-$root/build-release/packages} found
  mapfile -t found < <(compgen -G "$folder/$1")
  ((${#found[@]} == 1)) || die "$folder must hold one $1; scripts/release makes it."
  realpath "${found[0]}"
}

# newer_deb DEB OUTPUT: the same files under a higher version.
newer_deb() {
  dpkg-deb --raw-extract "$1" "$scratch/repacked"
  sed -i 's/^Version: .*/&+next/' "$scratch/repacked/DEBIAN/control"
  dpkg-deb -Znone --build "$scratch/repacked" "$2" >/dev/null
}
