// Which address and credentials to use for a stored machine, when the caller brings some of its own.
import { checkOptions, parseEach, parseOptions } from '../options/parse.ts';
import { pickOptions } from '../options/stored.ts';
import { TRUST_OPTIONS, type NamedOption, type Options, type Settings } from '../options/table.ts';
import type { MachineRecord } from './record.ts';

export interface Route {
  settings: Settings;
  /** Another address may lead to another cluster, where the VM's absence proves nothing. */
  isStoredAddress: boolean;
}

/** In the order to try them. A secret only ever goes to an address that it was given with. */
export function routesTo(record: MachineRecord, given: Options): Route[] {
  const stored = record.options;
  // A key file that has gone since costs one address source, and must not make the machine unremovable.
  const kept = pickOptions(stored, (option) => !isConnection(option));
  const unusable = parseEach(kept).problems.map(({ option }) => option);
  const common = {
    ...pickOptions(kept, ({ name }) => !unusable.includes(name)),
    ...pickOptions(given, ({ group, stored }) => stored && (group === 'Discovery' || group === 'Control')),
  };

  const storedUrls = parseEach({ url: stored.url }).settings.url ?? [];
  const givenUrls = parseEach({ url: given.url }).settings.url ?? storedUrls;
  const sharedUrls = givenUrls.filter((url) => storedUrls.includes(url));
  const otherUrls = givenUrls.filter((url) => !storedUrls.includes(url));

  const withGivenLogin = { ...common, ...overlayConnection(stored, given) };
  // Verification was waived for the stored address, not for any other.
  const verifying = pickOptions(stored, ({ name }) => name !== 'insecure-tls');
  const elsewhere = { ...common, ...overlayConnection(verifying, given) };
  const candidates = [
    { options: { ...common, ...pickOptions(stored, isConnection) }, isStoredAddress: true },
    { options: { ...withGivenLogin, url: sharedUrls }, isStoredAddress: true },
    { options: { ...elsewhere, url: otherUrls }, isStoredAddress: false },
  ];
  const routes = candidates.flatMap(({ options, isStoredAddress }) => {
    const { settings, problems } = checkOptions(options, 'connect');
    return problems.length > 0 ? [] : [{ settings, isStoredAddress }];
  });
  // Parsing throws what is missing or wrong.
  if (routes.length === 0) parseOptions({ ...withGivenLogin, url: givenUrls }, 'connect');
  return withoutRepeats(routes);
}

function isConnection({ group }: NamedOption): boolean {
  return group === 'Connection';
}

/** The given connection options over the stored ones, less the stored secrets. */
function overlayConnection(stored: Options, given: Options): Options {
  const givenConnection = pickOptions(given, isConnection);
  const { caCert, tlsFingerprint, insecureTls } = parseEach(givenConnection).settings;
  // Trust is replaced as a whole, so that an old pin does not outvote a new CA.
  const trustSource = (caCert ?? tlsFingerprint ?? insecureTls) ? given : stored;
  const isTrust = ({ name }: NamedOption): boolean => TRUST_OPTIONS.includes(name);
  return {
    ...pickOptions(stored, (option) => isConnection(option) && !isTrust(option) && !option.secret),
    ...pickOptions(givenConnection, (option) => !isTrust(option)),
    ...pickOptions(trustSource, isTrust),
  };
}

function withoutRepeats(routes: readonly Route[]): Route[] {
  return [...new Map(routes.map((route) => [JSON.stringify(route), route])).values()];
}
