// Which address and credentials to use for a stored machine, when the caller brings some of its own.
import { checkOptions, parseEach, parseOptions } from '../options/parse.ts';
import { pickOptions } from '../options/stored.ts';
import type { Options, Settings } from '../options/table.ts';
import type { MachineRecord } from './record.ts';

export interface Route {
  settings: Settings;
  /** Another address may lead to another cluster, where the VM's absence proves nothing. */
  isStoredAddress: boolean;
}

/** In the order to try them. A secret only ever goes to an address that it was given with. */
export function routesTo(record: MachineRecord, given: Options): Route[] {
  const stored = record.options;
  const common = {
    ...pickOptions(stored, ({ group }) => group !== 'Connection'),
    ...pickOptions(given, ({ group, stored }) => stored && (group === 'Discovery' || group === 'Control')),
  };
  const storedConnection = pickOptions(stored, ({ group }) => group === 'Connection');
  const givenConnection = pickOptions(given, ({ group }) => group === 'Connection');

  const storedUrls = parseEach({ url: stored.url }).settings.url ?? [];
  const givenUrls = parseEach({ url: given.url }).settings.url ?? storedUrls;
  const sharedUrls = givenUrls.filter((url) => storedUrls.includes(url));
  const otherUrls = givenUrls.filter((url) => !storedUrls.includes(url));
  // Trust is replaced as a whole, so that an old pin does not outvote a new CA.
  const isTrust = (name: string): boolean => ['ca-cert', 'tls-fingerprint', 'insecure-tls'].includes(name);
  const { caCert, tlsFingerprint, insecureTls } = parseEach(givenConnection).settings;
  const bringsTrust = caCert ?? tlsFingerprint ?? insecureTls;
  const rotated = (url: string[], isStoredAddress: boolean): Options => ({
    ...pickOptions(
      storedConnection,
      ({ name, secret }) =>
        !secret && (!isTrust(name) || (!bringsTrust && (isStoredAddress || name !== 'insecure-tls'))),
    ),
    ...pickOptions(givenConnection, ({ name }) => bringsTrust || !isTrust(name)),
    url,
  });

  const candidates: [Options, boolean][] = [
    [storedConnection, true],
    [rotated(sharedUrls, true), true],
    [rotated(otherUrls, false), false],
  ];
  const routes = candidates.flatMap(([connection, isStoredAddress]) => {
    const { settings, problems } = checkOptions({ ...common, ...connection }, 'connect');
    return problems.length > 0 ? [] : [{ settings, isStoredAddress }];
  });
  if (routes.length === 0) parseOptions({ ...common, ...rotated(givenUrls, true) }, 'connect');
  return [...new Map(routes.map((route) => [JSON.stringify(route), route])).values()];
}
