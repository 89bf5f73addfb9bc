#!/bin/bash
# Usage: network.sh COMMAND...
# Builds the lab's network and runs COMMAND on its client. Must be the first process of new network, mount
# and PID namespaces: nothing has a route out, and the kernel takes it all down when COMMAND ends.
#
#   client ── vmbr0 10.77.0.0/24 ── router ── vmbr1 10.77.1.0/24 ── node
#   (.2)                          (.1, DHCP)                        (.3, sshd)
#                                    └────── vmbr2 fd77:0:0:2::/64, no IPv4
#
# The bridges and guests are on the node. Only the client is a neighbour of guests on vmbr0, and only
# the node of those on vmbr1, so a test knows whose table gave the address.
set -euo pipefail
if [ $$ != 1 ]; then
  echo 'network.sh must run in namespaces of its own: use npm run test:lab' >&2
  exit 2
fi

lab=/run/lab
mount -t tmpfs -o mode=755 lab /run
mkdir -p $lab/{dhcp,tmp} /run/sshd
# The client must not see the lease files of the computer that it runs on.
mount -t tmpfs lab /var/lib/misc

ip netns attach client $$
ip netns add node
ip netns add router
for host in client node router; do ip -n $host link set lo up; done
for host in client router; do
  ip netns exec $host sh -c 'echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad'
done
for bridge in vmbr0 vmbr1 vmbr2; do
  ip -n node link add $bridge address "02:77:00:00:00:0${bridge#vmbr}" type bridge mcast_snooping 0
  ip netns exec node sh -c "echo 1 >/proc/sys/net/ipv6/conf/$bridge/disable_ipv6"
  ip -n node link set $bridge up
done

plug() {
  local host=$1 bridge=$2 address
  ip -n node link add "$host-$bridge" type veth peer name "$bridge" netns "$host"
  ip -n node link set "$host-$bridge" master "$bridge" up
  ip -n "$host" link set "$bridge" up
  for address in "${@:3}"; do ip -n "$host" address add "$address" dev "$bridge"; done
}
plug router vmbr0 10.77.0.1/24 fd77::1/64
plug router vmbr1 10.77.1.1/24
plug router vmbr2 fd77:0:0:2::1/64
plug client vmbr0 10.77.0.2/24 fd77::2/64
ip -n node address add 10.77.1.3/24 dev vmbr1

ip netns exec router bash -c 'echo 1 | tee /proc/sys/net/{ipv4/ip_forward,ipv6/conf/all/forwarding}' >/dev/null
# Single addresses routed to a bridge, as hosting providers hand them out.
ip -n router route add 10.77.9.0/24 dev vmbr1
ip -n client route add 10.77.0.0/16 via 10.77.0.1
ip -n client route add fd77::/48 via fd77::1
ip -n node route add 10.77.0.0/16 via 10.77.1.1

ip netns exec router dnsmasq --conf-file=/dev/null --port=0 --no-ping --user=root --pid-file= \
  --log-facility=$lab/dnsmasq.log --dhcp-leasefile=$lab/dhcp/dnsmasq.leases \
  --dhcp-range=10.77.0.100,10.77.0.250,12h --dhcp-range=10.77.1.100,10.77.1.250,12h \
  --dhcp-range=fd77:0:0:2::,ra-only --enable-ra

# The node sees the router's leases where a dnsmasq of its own would keep them.
for key in node-host-key node-login-key; do ssh-keygen -q -t ed25519 -N '' -f $lab/$key; done
ip netns exec node sh -c 'mount --bind "$0" /var/lib/misc && exec "$@"' $lab/dhcp \
  /usr/sbin/sshd -f /dev/null -E $lab/sshd.log -h $lab/node-host-key -o PidFile=none -o UsePAM=yes \
  -o AuthorizedKeysFile=$lab/node-login-key.pub -o AuthenticationMethods=publickey

unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
# Not exec: this shell stays to reap orphans.
TMPDIR=$lab/tmp "$@"
