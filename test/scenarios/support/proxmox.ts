// Looks at Proxmox beside the machine under test, with the same credentials.
import { expect } from 'vitest';
import type { Machine } from '../../../src/index.ts';
import { parseOptions } from '../../../src/options/parse.ts';
import { type Api, withApi } from '../../../src/proxmox/api.ts';
import { onlineNodeNames } from '../../../src/proxmox/cluster.ts';
import { holds, listStorages, listVolumes } from '../../../src/proxmox/storage.ts';
import { askAgentForInterfaces, listVms, readStatus, type VmRef } from '../../../src/proxmox/vms.ts';
import { siteOptions } from './site.ts';

export const onProxmox = <T>(work: (api: Api) => Promise<T>) =>
  withApi(parseOptions(siteOptions, 'connect'), { report() {} }, work);

function onEachNode<T>(list: (api: Api, node: string) => Promise<T[]>) {
  return onProxmox(async (api) => {
    const nodes = await onlineNodeNames(api);
    return (await Promise.all(nodes.map((node) => list(api, node)))).flat();
  });
}

export async function vmsNamed(name: string) {
  return (await onEachNode(listVms)).filter((vm) => vm.name === name);
}

export const askAgent = ({ record }: Machine) =>
  onProxmox((api) => askAgentForInterfaces(api, record as VmRef));

export const bytesSentBy = ({ record }: Machine) =>
  onProxmox(async (api) => (await readStatus(api, record as VmRef)).netout);

/** The ISOs whose name holds a machine's ID. */
export async function seedsOf(id: string) {
  const isos = await onEachNode(async (api, node) => {
    const storages = (await listStorages(api, node)).filter((each) => each.active && holds(each, 'iso'));
    return (
      await Promise.all(storages.map(({ storage }) => listVolumes(api, { node, storage }, 'iso')))
    ).flat();
  });
  return isos.filter(({ volid }) => volid.includes(id));
}

export async function expectNoTrace({ name, id }: { name: string; id: string }) {
  expect({ vms: await vmsNamed(name), seeds: await seedsOf(id) }).toEqual({ vms: [], seeds: [] });
}
