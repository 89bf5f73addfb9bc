import { driveParameters } from './drives.ts';
import { NIC_MODELS } from './property-string.ts';
import {
  configId,
  dnsName,
  each,
  flag,
  integer,
  macAddress,
  matching,
  number,
  numbered,
  oneOf,
  properties,
  required,
  storageId,
  tagList,
  text,
  upTo,
} from './types.ts';
import type { Parameters } from './types.ts';

const UUID = '[\\da-fA-F]{8}(-[\\da-fA-F]{4}){3}-[\\da-fA-F]{12}';

const nic = properties(
  {
    model: required(oneOf(NIC_MODELS)),
    macaddr: macAddress,
    bridge: matching(/^[\w.-]+$/),
    ...each('firewall link_down', flag),
    mtu: integer(1, 65_520),
    queues: integer(0, 64),
    rate: number(0),
    tag: integer(1, 4094),
    trunks: matching(/^\d+(-\d+)?(;\d+(-\d+)?)*$/),
  },
  'model',
);

const pciDevice = properties(
  {
    ...each('host mdev romfile device-id vendor-id sub-device-id sub-vendor-id driver', text),
    ...each('pcie rombar x-vga legacy-igd', flag),
    mapping: configId,
  },
  'host',
);

const cpu = properties(
  {
    ...each('cputype flags hv-vendor-id phys-bits guest-phys-bits reported-model level', text),
    hidden: flag,
  },
  'cputype',
);

const smbios = properties({
  ...each('family manufacturer product serial sku version', matching(/^[A-Za-z\d+/]+={0,2}$/)),
  base64: flag,
  uuid: matching(new RegExp(`^${UUID}$`)),
});

const hardware = (major: number): Parameters => ({
  ...each('acpi keephugepages kvm numa tablet', flag),
  ...each('cores smp sockets vcpus', integer(1)),
  ...each('affinity amd-sev cdrom hotplug rng0 watchdog', text),
  ...(major === 9 && { 'allow-ksm': flag, 'intel-tdx': text }),
  ...numbered('net', 32, nic),
  ...numbered('hostpci', 16, pciDevice),
  ...numbered('serial', 4, matching(/^(\/dev\/.+|socket)$/)),
  ...numbered('parallel', 3, matching(/^\/dev\/(parport|usb\/lp)\d+$/)),
  ...numbered(
    'numa',
    8,
    properties({
      cpus: required(text),
      hostnodes: text,
      memory: number(),
      policy: oneOf('preferred bind interleave'),
    }),
  ),
  ...numbered('usb', 14, properties({ host: text, mapping: configId, usb3: flag }, 'host')),
  ...numbered(
    'virtiofs',
    10,
    properties(
      {
        dirid: required(configId),
        cache: oneOf('auto always metadata never'),
        ...each('direct-io expose-acl expose-xattr', flag),
      },
      'dirid',
    ),
  ),
  arch: oneOf('x86_64 aarch64'),
  audio0: properties({
    device: required(oneOf('ich9-intel-hda intel-hda AC97')),
    driver: oneOf('spice none'),
  }),
  balloon: integer(0),
  bios: oneOf('seabios ovmf'),
  cpu,
  cpulimit: number(0, 128),
  cpuunits: integer(1, 262_144),
  hugepages: oneOf('any 2 1024'),
  ivshmem: properties({ name: text, size: required(integer(1)) }),
  machine: properties(
    {
      type: { ...upTo(40), pattern: /^(pc|q35|virt)(-(i440fx-|q35-)?\d+(\.\d+)+)?(\+pve\d+)?(\.pxe)?$/ },
      viommu: oneOf('intel virtio'),
      ...each('enable-s3 enable-s4', flag),
      ...(major === 9 && { 'aw-bits': number(32, 64) }),
    },
    'type',
  ),
  memory: properties({ current: required(integer(16)) }, 'current'),
  scsihw: oneOf('lsi lsi53c810 virtio-scsi-pci virtio-scsi-single megasas pvscsi'),
  shares: integer(0, 50_000),
  smbios1: { ...smbios, maxLength: 512 },
  spice_enhancements: properties({ foldersharing: flag, videostreaming: oneOf('off all filter') }),
  vga: properties(
    {
      type: oneOf(
        'cirrus qxl qxl2 qxl3 qxl4 none serial0 serial1 serial2 serial3 std virtio virtio-gl vmware',
      ),
      memory: integer(4, 512),
      clipboard: oneOf('vnc'),
    },
    'type',
  ),
  vmgenid: matching(new RegExp(`^(${UUID}|[01])$`)),
});

const options = (major: number): Parameters => ({
  ...each('autostart freeze localtime onboot protection reboot tdf template', flag),
  ...each('args hookscript', text),
  agent: properties(
    {
      enabled: required(flag),
      type: oneOf('virtio isa'),
      ...each('freeze-fs-on-backup fstrim_cloned_disks', flag),
      ...(major === 9 && each('freeze-fs guest-fsfreeze', flag)),
    },
    'enabled',
  ),
  boot: properties({ legacy: matching(/^[acdn]{1,4}$/), order: text }, 'legacy'),
  bootdisk: matching(/^(ide|sata|scsi|virtio)\d+$/),
  description: upTo(8192),
  keyboard: oneOf(
    'de de-ch da en-gb en-us es fi fr fr-be fr-ca fr-ch hu is it ja lt mk nl no pl pt pt-br sv sl tr',
  ),
  lock: oneOf('backup clone create migrate rollback snapshot snapshot-delete suspending suspended'),
  migrate_downtime: number(0),
  migrate_speed: integer(0),
  name: dnsName,
  ostype: oneOf('other wxp w2k w2k3 w2k8 wvista win7 win8 win10 win11 l24 l26 solaris'),
  startdate: matching(/^(now|\d{4}-\d\d?-\d\d?(T\d\d?:\d\d?:\d\d?)?)$/),
  startup: properties(each('order up down', integer(0)), 'order'),
  tags: tagList,
  vmstatestorage: storageId,
});

const cloudInit: Parameters = {
  ...each('cicustom cipassword ciuser nameserver searchdomain sshkeys', text),
  ...numbered('ipconfig', 32, properties(each('ip gw ip6 gw6', text))),
  citype: oneOf('configdrive2 nocloud opennebula'),
  ciupgrade: flag,
};

const forMajor = (major: number): Parameters => ({
  ...driveParameters(major),
  ...hardware(major),
  ...options(major),
  ...cloudInit,
});

/** Every key of a VM's config. */
export const VM_CONFIG = { 8: forMajor(8), 9: forMajor(9) };
