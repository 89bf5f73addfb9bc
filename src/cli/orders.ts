// Which machines a `create` means, and with what.
import { readInputs, type Inputs } from '../machine/create/inputs.ts';
import { badInput, messageOf } from '../support/errors.ts';
import type { Invocation } from './invocation.ts';
import { numberedNames } from './names.ts';
import { directoryOf } from './store.ts';

export interface Order {
  name: string;
  group?: string;
  /** One object for all the machines that share their options. */
  inputs: Inputs;
}

/** Every machine's name, options and files are checked before the first request. */
export async function readOrders(
  words: string[],
  count: number | undefined,
  invocation: Invocation,
): Promise<Map<string, Order>> {
  const { groups } = invocation;
  if (words.length === 0 && groups.length === 0) {
    throw badInput('name the machines to create, or give --config with groups');
  }
  const inputsByGroup = new Map<string | undefined, Inputs>();
  const orders = new Map<string, Order>();
  for (const word of words.length > 0 ? words : groups.map(({ name }) => name)) {
    const whole = groups.find(({ name }) => name === word);
    const names = count ? numberedNames(word, count) : (whole?.machines ?? [word]);
    names.forEach(directoryOf);
    const configured = (whole ?? groups.find(({ machines }) => machines.includes(word)))?.name;
    const inputs = inputsByGroup.get(configured) ?? (await inputsOf(configured, invocation));
    inputsByGroup.set(configured, inputs);
    for (const name of names) {
      orders.set(name, { name, group: configured ?? (count ? word : undefined), inputs });
    }
  }
  refuseSharedAddresses([...orders.values()]);
  return orders;
}

function inputsOf(group: string | undefined, invocation: Invocation): Promise<Inputs> {
  return readInputs(invocation.optionsFor(group)).catch((error: unknown) => {
    throw group ? badInput(`group ${group}: ${messageOf(error)}`) : error;
  });
}

function refuseSharedAddresses(orders: readonly Order[]): void {
  const holders = new Map<string, string>();
  for (const { name, inputs } of orders) {
    for (const address of inputs.fixedAddresses) {
      const other = holders.get(address);
      if (other) {
        throw badInput(`${other} and ${name} would both get ${address}; give ip a pool, with vmid-range`);
      }
      holders.set(address, name);
    }
  }
}
