/** Names, addresses and files that network.sh sets up. */

const LAB = '/run/lab';

export const CLIENT_ADDRESS = '10.77.0.2';
export const NODE_ADDRESS = '10.77.1.3';

/** Guests here are neighbours of the tests. */
export const CLIENT_BRIDGE = 'vmbr0';
/** Guests here are neighbours of the node, and a router away from the tests. */
export const NODE_BRIDGE = 'vmbr1';
export const IPV6_BRIDGE = 'vmbr2';

export const LEASE_FILE = `${LAB}/dhcp/dnsmasq.leases`;
export const NODE_HOST_KEY = `${LAB}/node-host-key.pub`;
export const NODE_LOGIN_KEY = `${LAB}/node-login-key`;
