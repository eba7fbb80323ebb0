#!/usr/bin/env bash
# Runs a command as two ranks on two hosts: network namespaces of its own, joined by one link and cut off from all else.
# The link goes down when FOLDER/cut appears.
#   usage: two-hosts.sh FOLDER COMMAND...    (as root)
set -euo pipefail
[ -n "${ON_TEST_HOSTS:-}" ] || ON_TEST_HOSTS=1 exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc "$0" "$@"
folder=$1
shift

mount -t tmpfs none /run
ip netns add far
ip link add wire type veth peer name wire netns far
ip address add 10.77.0.1/24 dev wire
ip -n far address add 10.77.0.2/24 dev wire
for device in lo wire; do
  ip link set "$device" up
  ip -n far link set "$device" up
done

# What mpirun uses in place of ssh.
cat >"$folder/remote-shell" <<'SHELL'
#!/bin/sh
shift
exec ip netns exec far unshare --uts sh -c "hostname far; $*"
SHELL
chmod +x "$folder/remote-shell"

(
  for _ in {1..1200}; do [ -e "$folder/cut" ] || sleep 0.1; done
  ip link set wire down
) >/dev/null 2>&1 &
OMPI_MCA_btl=self,tcp mpirun --mca plm_ssh_agent "$folder/remote-shell" --host 10.77.0.1,10.77.0.2 --bind-to none "$@"
