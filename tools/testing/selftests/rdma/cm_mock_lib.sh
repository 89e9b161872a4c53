#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# One rxe device, whose peers are the mocks of cm_mock.h.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/cm_lib.sh"

# The instruction clock leaps ahead while the guest waits for the host's files.
# shellcheck disable=SC2034 # wait_until uses it
DEADLINE=3000

# The mocks use the netdev "peers". It does not have their MAC address, so the
# stack ignores what is sent to them. As with rdma_pair, a case that passes
# leaves the rig to the next.
mock_rig()
{
	! grep -qs mock "$TMP/.pair" || return 0

	need_modules veth rdma_rxe rdma_ucm
	drop_pair
	echo mock >"$TMP/.pair"
	ip netns add "$NS_A"
	# It stays empty, but drop_pair expects it.
	ip netns add "$NS_B"
	ip -n "$NS_A" -batch - <<-EOF
		link add eth0 address $MAC_A type veth peer name peers
		link set eth0 addrgenmode none
		link set peers addrgenmode none arp off
		link set eth0 up
		link set peers up
		link set lo up
		address add $IP_A/24 dev eth0
		neigh add $IP_B lladdr $MAC_B dev eth0 nud permanent
		route add 198.18.0.0/16 via $IP_B
		route add 198.19.0.0/24 dev eth0
		route add 198.19.0.0/16 via $IP_DEAD
	EOF
	"${IN_A[@]}" rdma link add "$DEV_A" type rxe netdev eth0
	wait_until has_gid "$DEV_A" ffff:c000
	wait_until port_is_active "$DEV_A"
}
