import { nicsOf } from './vm.ts';
import type { Vm } from './vm.ts';

/** A virtual network in a Simple zone with DHCP and the built-in IPAM. */
export interface Vnet {
  vnet: string;
  zone: string;
  subnet: string;
  gateway: string;
  /** The address that the IPAM hands to a NIC. */
  addressFor(mac: string): string;
}

interface IpamRow {
  zone: string;
  vnet: string;
  subnet: string;
  ip: string;
  mac?: string;
  vmid?: number;
  hostname?: string;
  gateway?: 1;
}

export class Sdn {
  readonly vnets = new Map<string, Vnet>();
  rows: IpamRow[] = [];

  add(definition: Vnet) {
    const { zone, vnet, subnet, gateway } = definition;
    this.vnets.set(vnet, definition);
    this.rows.push({ zone, vnet, subnet, ip: gateway, gateway: 1 });
  }

  aclPath(bridge: string, vlan?: string) {
    return `/sdn/zones/${this.vnets.get(bridge)?.zone ?? 'localnetwork'}/${bridge}${vlan ? `/${vlan}` : ''}`;
  }

  /** Makes the VM's rows match its NICs. */
  register(vm: Vm) {
    if (this.vnets.size === 0) return;
    this.release(vm);
    for (const [, { bridge, macaddr: mac }] of nicsOf(vm.config)) {
      if (!this.vnets.has(bridge)) continue;
      const { zone, vnet, subnet, addressFor } = this.vnets.get(bridge)!;
      this.rows.push({
        zone,
        vnet,
        subnet,
        ip: addressFor(mac),
        mac,
        vmid: vm.vmid,
        hostname: vm.config.name,
      });
    }
  }

  release(vm: Vm) {
    this.rows = this.rows.filter((row) => row.vmid !== vm.vmid);
  }
}
