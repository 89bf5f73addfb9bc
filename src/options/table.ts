import * as connection from './connection-values.ts';
import { absolutePath, certificates, privateKey, publicKeys, textOrFile } from './file-values.ts';
import * as machine from './machine-values.ts';
import * as value from './values.ts';

interface Option {
  /** Text unless it is a switch (`bool`) or repeatable (`list`). */
  kind?: 'bool' | 'list';
  parse: (text: string) => unknown;
  default?: string;
  help: string;
  /** Never shown, and saved only where the client offers nothing else. */
  secret?: true;
  /** Takes a file's path or its content. */
  file?: true;
  /** Still needed after the machine is made, so its record keeps it. */
  stored?: true;
}

const SWITCH = { kind: 'bool', parse: value.yesOrNo, default: 'false' } as const;

// prettier-ignore
export const OPTION_GROUPS = {
  Connection: {
    url: { stored: true, parse: value.separated(connection.apiAddress), help: 'Proxmox VE address, such as https://HOST:8006; several, comma-separated, are tried in turn' },
    'token-id': { stored: true, parse: connection.tokenId, help: 'API token ID, as USER@REALM!NAME' },
    'token-secret': { stored: true, secret: true, parse: connection.tokenSecret, help: 'API token secret' },
    username: { stored: true, parse: connection.userName, help: 'User to log in as instead of a token, as USER@REALM' },
    password: { stored: true, secret: true, parse: value.text, help: 'Password of that user' },
    'ca-cert': { stored: true, file: true, parse: certificates, help: "CA certificate to trust instead of the system's, as PEM text or a path" },
    'tls-fingerprint': { stored: true, parse: connection.certificateFingerprints, help: 'SHA-256 fingerprints of the API certificates to accept, comma-separated' },
    'insecure-tls': { ...SWITCH, stored: true, help: "Skip verifying the API's certificate, and allow http:// addresses" },
  },
  Source: {
    template: { parse: machine.templateChoice, help: 'Template to clone: its VMID, its name, or tag:NAME' },
    'resource-pool': { parse: value.matching(/^\w[\w.-]*(?:\/\w[\w.-]*){0,2}$/, "a pool's name"), help: 'Pool to put the VM in; when unset, a token that is limited to one pool uses that' },
    node: { parse: value.separated(value.identifier), help: "Node to run on: a name, several names comma-separated, or auto; the template's when unset" },
    storage: { parse: value.identifier, help: "Storage for the VM's disks, which implies a full clone; the template's when unset" },
    'full-clone': { ...SWITCH, help: 'Copy the disks instead of linking them to the template' },
    'vmid-range': { parse: value.vmidRange, help: "VMIDs to choose from, such as 1000-1999; the datacenter's range when unset" },
    'iso-storage': { parse: value.identifier, help: 'Storage for the short-lived cloud-init ISO; found when unset' },
    'iso-device': { parse: value.lowerCased(value.matching(/^(?:ide[0-3]|sata[0-5]|scsi(?:[12]?\d|30))$/, 'an IDE, SATA or SCSI slot, such as scsi1')), help: 'Drive for the cloud-init ISO, such as scsi1; found when unset' },
  },
  Hardware: {
    'processor-sockets': { parse: value.wholeNumber(1, 64), help: "Number of CPU sockets; the template's when unset" },
    'processor-cores': { parse: value.wholeNumber(1, 8192), help: "Number of cores a socket; the template's when unset" },
    'cpu-type': { parse: value.identifier, help: "CPU model, such as host or x86-64-v2-AES; the template's when unset" },
    memory: { parse: value.memorySize, help: "Memory in MiB, or with a unit such as 4G; the template's when unset" },
    'memory-balloon': { parse: (text) => value.mebibytes(text, 'm'), help: 'Least memory that ballooning leaves the VM, or 0 for no ballooning; equal to memory when only that is set' },
    'disk-size': { parse: value.diskSize, help: 'Size to grow the boot disk to, such as 40G; a bare number is GiB' },
    'extra-disk': { kind: 'list', parse: machine.extraDisk, help: 'A further, empty disk, as size=100G with optional storage=NAME and serial=TEXT, comma-separated' },
    'pci-mapping': { kind: 'list', parse: machine.pciMapping, help: 'A PCI resource mapping to pass through, by name, with optional pcie=1 and mdev=TYPE, comma-separated' },
    'vm-config': { kind: 'list', parse: machine.vmSetting, help: 'Any other Proxmox setting of the VM, as key=value' },
    tags: { parse: value.separated(machine.tag), help: 'Tags for the VM, comma-separated; it also gets the tag docker-machine' },
    onboot: { ...SWITCH, help: 'Start the VM when its node boots' },
    ha: { ...SWITCH, help: "Put the finished VM under Proxmox's high availability" },
  },
  Network: {
    'network-interface': { stored: true, default: 'net0', parse: value.lowerCased(value.matching(/^net(?:[12]?\d|3[01])$/, 'a NIC such as net0')), help: "NIC whose address is the machine's" },
    bridge: { parse: value.identifier, help: "Bridge or SDN VNet for that NIC; the template's when unset" },
    vlan: { parse: machine.vlan, help: "VLAN tag for that NIC; the template's when unset" },
    mtu: { parse: machine.mtu, help: "MTU of that NIC, or 1 for the bridge's; the template's when unset" },
    firewall: { ...SWITCH, help: "Turn on Proxmox's firewall for that NIC" },
    'extra-network': { kind: 'list', parse: machine.extraNetwork, help: 'A further NIC, on DHCP without a default route, as bridge=vmbr1 with optional vlan=, mtu= and firewall=, comma-separated' },
    ip: { parse: machine.addressPools, help: 'Static address, 10.0.0.20/24, or a pool that follows the VMID range, 10.0.0.20-10.0.0.60/24; one IPv4 and one IPv6, comma-separated; DHCP when unset' },
    gateway: { parse: value.separated(machine.gatewayAddress), help: 'Default gateway for the static address; one IPv4 and one IPv6, comma-separated' },
    nameserver: { parse: value.separated(machine.hostAddress), help: 'DNS servers, comma-separated' },
    'search-domain': { parse: value.separated(value.identifier), help: 'DNS search domains, comma-separated' },
    'network-config': { file: true, parse: textOrFile, help: 'A cloud-init network configuration to use instead of ours, as a path or text' },
  },
  Guest: {
    'ssh-user': { stored: true, default: 'service', parse: value.matching(/^[a-z_][\w.-]{0,31}$/i, 'a Linux user name'), help: 'User that cloud-init creates, with passwordless sudo' },
    'ssh-port': { stored: true, default: '22', parse: value.wholeNumber(1, 65_535), help: "Port that the guest's SSH server listens on" },
    'ssh-authorized-key': { kind: 'list', file: true, parse: publicKeys, help: 'A further public key that may log in as that user, as text or a path' },
    'cloud-config': { file: true, parse: textOrFile, help: 'Your own cloud-init user-data, as a path or text; Rancher adds its install script to it' },
  },
  Discovery: {
    'ip-sources': { stored: true, default: 'agent,dhcp,arp', parse: value.separated(value.oneOf('agent', 'dhcp', 'arp')), help: "Where to look for the machine's address, comma-separated" },
    'lease-file': { stored: true, kind: 'list', parse: absolutePath, help: 'A lease file of dnsmasq, ISC dhcpd or Kea, here or on the node; the usual places when unset' },
    'node-ssh-user': { stored: true, parse: connection.nodeLogin, help: 'User for reading leases and neighbours on the Proxmox node over SSH, as USER or USER@HOST[:PORT]' },
    'node-ssh-key': { stored: true, secret: true, file: true, parse: privateKey, help: "That user's private key, as text or a path; the SSH agent when unset" },
    'node-ssh-fingerprint': { stored: true, parse: value.separated(connection.sshFingerprint), help: "The nodes' SSH host keys, as SHA256:… comma-separated; ~/.ssh/known_hosts when unset" },
  },
  Control: {
    timeout: { stored: true, default: '15m', parse: value.durationMs, help: 'Longest time for a create or any other operation, in seconds or with a unit' },
    'keep-on-failure': { ...SWITCH, help: 'Keep the VM of a failed create for inspection' },
  },
} as const satisfies Record<string, Record<string, Option>>;

type Groups = typeof OPTION_GROUPS;
type Table = Groups['Connection'] &
  Groups['Source'] &
  Groups['Hardware'] &
  Groups['Network'] &
  Groups['Guest'] &
  Groups['Discovery'] &
  Groups['Control'];

export type OptionName = keyof Table;

/** Together they say which certificate to accept, so a new choice replaces all of an old one. */
export const TRUST_OPTIONS: readonly OptionName[] = ['ca-cert', 'tls-fingerprint', 'insecure-tls'];

/** Options as people give them, under their documented names. Empty values count as unset. */
export type Options = {
  [Name in OptionName]?: string | number | boolean | readonly (string | number)[] | null;
};

type CamelCase<Name> = Name extends `${infer Head}-${infer Tail}`
  ? `${Head}${Capitalize<CamelCase<Tail>>}`
  : Name;
type Parsed<Entry extends Option> = NonNullable<ReturnType<Entry['parse']>>;
type Setting<Entry extends Option> = Entry extends { kind: 'list' }
  ? Parsed<Entry>[]
  : Entry extends { default: string }
    ? Parsed<Entry>
    : Parsed<Entry> | undefined;

/** Options once validated: what all code past the boundary sees. Sizes are MiB, times milliseconds. */
export type Settings = { [Name in OptionName as CamelCase<Name>]: Setting<Table[Name]> };

export interface NamedOption extends Option {
  name: OptionName;
  group: keyof Groups;
  /** The name in `Settings`, which is also the one Rancher gives the field. */
  field: string;
  envVar: string;
}

export const OPTIONS: readonly NamedOption[] = Object.entries(OPTION_GROUPS).flatMap(([group, options]) =>
  Object.entries<Option>(options).map(([name, option]) => ({
    ...option,
    name: name as OptionName,
    group: group as keyof Groups,
    field: name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase()),
    envVar: `PVE_${name.toUpperCase().replaceAll('-', '_')}`,
  })),
);

/** The help text with the default, for places that must not declare one. */
export function helpWithDefault(option: Option): string {
  return option.default && option.kind !== 'bool'
    ? `${option.help} (default: ${option.default})`
    : option.help;
}
