import { expect, it } from 'vitest';
import { neighbourAddresses } from '../../src/address/arp.ts';

const MAC = 'bc:24:11:0a:0b:0c';

const TABLES = {
  '/proc/net/arp': [
    `IP address       HW type     Flags       HW address            Mask     Device
10.5.0.1         0x1         0x2         bc:24:11:ff:ff:ff     *        vmbr0
10.5.0.19        0x1         0x0         ${MAC}     *        vmbr0
10.5.0.20        0x1         0x2         ${MAC}     *        vmbr0`,
    ['10.5.0.20'],
  ],
  'ip neigh': [
    `10.5.0.18 dev vmbr0 INCOMPLETE
10.5.0.19 dev vmbr0 lladdr ${MAC} FAILED
10.5.0.20 dev vmbr0 lladdr ${MAC} STALE
169.254.3.4 dev vmbr0 lladdr ${MAC} STALE
fe80::be24:11ff:fe0a:b0c dev vmbr0 lladdr ${MAC} REACHABLE
fd05::20 dev vmbr0 lladdr ${MAC} router DELAY`,
    ['10.5.0.20', 'fd05::20'],
  ],
  "macOS's arp -an, which drops leading zeros": [
    `? (10.5.0.19) at (incomplete) on en0 ifscope [ethernet]
? (10.5.0.20) at bc:24:11:a:b:c on en0 ifscope [ethernet]
? (10.5.0.21) at bc:24:11:a:b:c0 on en0 ifscope [ethernet]`,
    ['10.5.0.20'],
  ],
  "macOS's ndp -an": [
    `Neighbor                        Linklayer Address  Netif Expire    St Flgs Prbs
fd05::20                        bc:24:11:a:b:c       en0 23h59m58s S
fe80::be24:11ff:fe0a:b0c%en0    bc:24:11:a:b:c       en0 12s       R`,
    ['fd05::20'],
  ],
};

it.each(Object.entries(TABLES))("finds the MAC's usable addresses in %s", (_, [table, addresses]) => {
  expect(neighbourAddresses(table, MAC)).toEqual(addresses);
});
