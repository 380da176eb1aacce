# Shared by the tests of the example clients, Slurm, containers and the manual's driver trial. They
# test what `cmake --install build` installs, so run scripts/run or scripts/test first.
# shellcheck shell=bash disable=SC2034

# shellcheck source=tests/deploy/root.sh
source "$(dirname "${BASH_SOURCE[0]}")/root.sh"
[[ -x $root/build/allocwatch ]] || die "There is no build/allocwatch; run scripts/test first."
unset ALLOCWATCH_{CONFIG,DB,SERVER,TOKEN} "${!XDG_@}"

passed=0
failed=0

# offline "$@": starts the calling script again with a name of its own and only a loopback network.
offline() {
  if [[ -z ${ALLOCWATCH_OFFLINE:-} ]]; then
    ((EUID == 0)) || die "This test needs root."
    install_packages iproute2
    ALLOCWATCH_OFFLINE=1 exec unshare --net --uts --ipc "$0" "$@"
  fi
  ip link set lo up
  # Some programs resolve no names on a machine whose only address is 127.0.0.1.
  ip address replace 192.0.2.1/32 dev lo
}

# Makes the folder $work, installs the product under $prefix, and enters $work.
begin() {
  work=$(mktemp -d)
  trap end EXIT
  chmod 755 "$work"
  prefix=$work/installed
  cmake --install "$root/build" --prefix "$prefix" >/dev/null
  PATH=$prefix/bin:$PATH
  cd "$work" || exit
}

end() {
  local status=$?
  # shellcheck disable=SC2046
  kill $(jobs -p) 2>/dev/null || true
  wait
  if ((status == 0 && failed == 0)); then
    rm -rf --one-file-system "$work"
  else
    echo "The logs are in $work" >&2
    ((failed > 0)) || failed=1
  fi
  echo "${0##*/}: $passed passed, $failed failed"
  exit $((failed > 0))
}

# check NAME FUNCTION [ARGUMENT...]: the case fails at the first command that does.
check() {
  set +e
  (
    set -Ee
    trap 'echo "line $LINENO: $BASH_COMMAND" >&2' ERR
    "${@:2}"
  ) >"$work/case.log" 2>&1
  local status=$?
  set -e
  if ((status == 0)); then
    echo "ok      $1"
    passed=$((passed + 1))
  else
    echo "FAILED  $1"
    tail -n 40 "$work/case.log" | sed 's/^/        /'
    failed=$((failed + 1))
  fi
}

# says STATUS PATTERN COMMAND...: the command exits with that status, and prints a matching line.
says() {
  local said status=0
  said=$("${@:3}" 2>&1) || status=$?
  printf '%s\n' "$said"
  ((status == $1)) && grep -qE -- "$2" <<<"$said"
}

# Starts a server with its data in ./server, sets $server, and logs in as its admin.
start_server() {
  "$prefix/bin/allocwatch" server --data server --listen 127.0.0.1:0 "$@" 2>server.log &
  await grep -q 'listening on' server.log
  server=$(sed -n 's/.*listening on //p' server.log)
  export XDG_CONFIG_HOME=$PWD/config
  allocwatch login "$server" --token-file server/admin.token >/dev/null 2>&1
}

# online COUNT [COMMAND...]: that many hosts are online, as `allocwatch` or the command sees it.
online() {
  local count=$1
  shift
  "${@:-allocwatch}" hosts --format json | jq -e "[.hosts[] | select(.online)] | length == $count"
}
