import { inSubnet, isIPv6 } from '../support/ip.ts';

interface Nic {
  slot: string;
  mac: string;
}

interface NetworkInput {
  /** In the order of their slots. */
  nics: readonly Nic[];
  /** The slot of the NIC whose address is the machine's. */
  primary: string;
  /** With their prefixes; DHCP when there are none. */
  addresses: readonly string[];
  gateways?: readonly string[];
  nameservers?: readonly string[];
  searchDomains?: readonly string[];
}

// Clones of a template share its machine-id, from which systemd would derive one DHCP identity for all.
const DHCP = { dhcp4: true, 'dhcp-identifier': 'mac' };
const WITHOUT_ROUTES = { 'dhcp4-overrides': { 'use-routes': false, 'use-dns': false }, 'accept-ra': false };

/** Version 2 configuration, as JSON: it is valid YAML in which no text can be taken for anything else. */
export function networkConfig(input: NetworkInput): string {
  const ethernets = input.nics.map(({ slot, mac }, index) => {
    // A template's first NIC keeps its default route when another NIC is only named for its address.
    const routes = index === 0 && !input.gateways ? {} : WITHOUT_ROUTES;
    const settings = slot === input.primary ? primary(input, index) : { ...DHCP, ...routes, optional: true };
    return [slot, { match: { macaddress: mac }, ...settings }];
  });
  return `${JSON.stringify({ version: 2, ethernets: Object.fromEntries(ethernets) }, null, 2)}\n`;
}

function primary({ addresses, gateways, nameservers, searchDomains }: NetworkInput, index: number): object {
  const dns = (nameservers ?? searchDomains) && {
    nameservers: { addresses: nameservers, search: searchDomains },
  };
  if (addresses.length === 0) {
    const overrides = { ...(index > 0 && { 'route-metric': 200 }), ...(nameservers && { 'use-dns': false }) };
    return { ...DHCP, ...dns, ...(Object.keys(overrides).length > 0 && { 'dhcp4-overrides': overrides }) };
  }
  const routes = gateways?.map((via) => ({
    to: isIPv6(via) ? '::/0' : '0.0.0.0/0',
    via,
    ...(![...addresses, 'fe80::/10'].some((cidr) => inSubnet(via, cidr)) && { 'on-link': true }),
  }));
  return { addresses, routes, ...dns };
}
