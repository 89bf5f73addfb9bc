// Rules that span several options.
import { addressToNumber, isIPv6 } from '../support/ip.ts';
import type { OptionName, Settings } from './table.ts';

export interface OptionProblem {
  option: string;
  message: string;
  /** Another option whose absence causes the problem. */
  partner?: OptionName;
}

type Rule = [broken: unknown, option: OptionName, message: string, partner?: OptionName];

function broken(rules: Rule[]): OptionProblem[] {
  return rules
    .filter(([isBroken]) => isBroken)
    .map(([, option, message, partner]) => ({ option, message, partner }));
}

export function missingConnection(settings: Settings): OptionProblem[] {
  const { url, tokenId, tokenSecret, username, password, insecureTls } = settings;
  const hasLogin = (tokenId && tokenSecret) || (username && password);
  return broken([
    [!url, 'url', 'required: the address of Proxmox VE, such as https://HOST:8006'],
    [!hasLogin && !username && !tokenId, 'token-id', 'required, or username and password', 'username'],
    [
      !hasLogin && !username && !password && !tokenSecret,
      'token-secret',
      'required with token-id',
      'username',
    ],
    [!hasLogin && tokenId && password && !username, 'token-secret', 'required with token-id', 'username'],
    [!hasLogin && username, 'password', 'required with username'],
    [
      !insecureTls && url?.some((address) => address.startsWith('http:')),
      'url',
      'http:// would send the credentials in the clear; use https://, or ask for it with insecure-tls',
    ],
  ]);
}

export function missingTemplate({ template }: Settings): OptionProblem[] {
  return broken([[!template, 'template', 'required: the VMID, name or tag:NAME of the template to clone']]);
}

export function conflicts(settings: Settings): OptionProblem[] {
  const { memory, memoryBalloon, node, nodeSshUser, nodeSshKey, nodeSshFingerprint } = settings;
  return broken([
    [memory && memoryBalloon && memoryBalloon > memory, 'memory-balloon', 'must not be more than memory'],
    [
      node && node.length > 1 && node.some((name) => /^auto$/i.test(name)),
      'node',
      'either auto or a list of nodes',
    ],
    [
      !nodeSshUser && (nodeSshKey || nodeSshFingerprint),
      'node-ssh-user',
      'required with the other node-ssh options',
    ],
    ...addressRules(settings),
  ]);
}

function addressRules({ ip = [], gateway = [], vmidRange, ...settings }: Settings): Rule[] {
  const hasFamilyOf = (address: string): boolean => ip.some((pool) => isIPv6(pool.first) === isIPv6(address));
  const isInPool = (address: string): boolean =>
    ip.some(({ first, size }) => {
      const offset = addressToNumber(address) - addressToNumber(first);
      return isIPv6(first) === isIPv6(address) && offset >= 0n && offset < size;
    });
  const poolCount = ip.filter((pool) => pool.size > 1).length;
  return [
    [
      settings.networkConfig && (ip.length > 0 || settings.nameserver || settings.searchDomain),
      'network-config',
      'replaces ip, gateway, nameserver and search-domain; give it or them',
    ],
    [!gateway.every(hasFamilyOf), 'gateway', 'needs a static ip of the same family', 'ip'],
    [new Set(gateway.map(isIPv6)).size < gateway.length, 'gateway', 'at most one IPv4 and one IPv6 address'],
    [gateway.some(isInPool), 'ip', "must not hold the gateway's address"],
    [poolCount > 0 && poolCount < ip.length, 'ip', 'either both families are pools or neither is'],
    [
      poolCount > 0 && !vmidRange,
      'ip',
      'a pool needs vmid-range: the first VMID gets the first address, and so on',
      'vmid-range',
    ],
  ];
}
