# Machines on one network that reaches nothing else, each a container that boots systemd. The user
# "tester" has sudo on each, and SSH between them. Source it after `isolate`.
# shellcheck shell=bash disable=SC2154

declare -A nspawn_pid init_pid
cgroups=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/allocwatch-${scratch##*/}

make_image() {
  local home=/home/tester
  new_root image
  install_in image openssh-server sudo systemd
  in_root image sh -ec "
    useradd --create-home --shell /bin/bash --password '*' tester
    echo 'tester ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/tester
    runuser -u tester -- ssh-keygen -q -t ed25519 -N '' -f $home/.ssh/id_ed25519
    cp $home/.ssh/id_ed25519.pub $home/.ssh/authorized_keys
    echo \"* \$(cat /etc/ssh/ssh_host_ed25519_key.pub)\" >/etc/ssh/ssh_known_hosts
    rm -rf /etc/systemd/system/timers.target.wants
    : >/etc/machine-id"
  umount "$scratch/image"
}

# make_machines NAME...
make_machines() {
  local name number=0 hosts='127.0.0.1 localhost'
  install_packages iproute2 systemd-container
  step "Making $*"
  make_image

  # Keeps the names of the namespaces, and the containers' records, out of this machine's /run.
  mount -t tmpfs tmpfs /run
  # Where this machine has both versions of cgroups, the containers get only the second.
  [[ ! -d /sys/fs/cgroup/unified ]] || mount --bind /sys/fs/cgroup/unified /sys/fs/cgroup
  mkdir "$cgroups"
  trap remove_machines EXIT

  ip netns add switch
  ip -n switch link add name lan type bridge
  ip -n switch link set dev lan up
  for name; do
    number=$((number + 1))
    hosts+=$'\n'"192.0.2.$number $name"
    ip netns add "$name"
    ip -n switch link add name "$name" type veth peer name eth0 netns "$name"
    ip -n switch link set dev "$name" master lan up
    ip -n "$name" address add "192.0.2.$number/24" dev eth0
    ip -n "$name" link set eth0 up
    ip -n "$name" link set lo up
    new_root "$name" image
    echo "$name" >"$scratch/$name/etc/hostname"
    : >"$scratch/$name/etc/resolv.conf"
  done
  for name; do echo "$hosts" >"$scratch/$name/etc/hosts"; done
}

boot() {
  mkdir -p "$cgroups/$1"
  (
    echo 0 >"$cgroups/$1/cgroup.procs"
    exec systemd-nspawn --quiet --boot --directory "$scratch/$1" --machine "$1" --register=no \
      --keep-unit --network-namespace-path "/run/netns/$1" --resolv-conf=off --link-journal=no \
      --console=passive &>"$scratch/$1.console"
  ) &
  nspawn_pid[$1]=$!
  (await find_init "$1") || fail "$1 did not boot: $(<"$scratch/$1.console")"
  find_init "$1"
  await on "$1" 'sudo systemctl is-active ssh'
}

find_init() { init_pid[$1]=$(pgrep --parent "${nspawn_pid[$1]}" --exact systemd); }

power_off() {
  kill "${nspawn_pid[$1]}"
  wait "${nspawn_pid[$1]}" || true
  unset "nspawn_pid[$1]"
  find "$cgroups/$1" -depth -type d -delete
}

remove_machines() {
  local name
  for name in "${!nspawn_pid[@]}"; do power_off "$name" || true; done
  rmdir "$cgroups"
}

# on MACHINE SCRIPT: runs it in tester's login shell.
on() {
  nsenter --target "${init_pid[$1]}" --all env -i /usr/sbin/runuser --login tester \
    -c "set -a; . /etc/environment; set +a -eo pipefail; $2" </dev/null
}
