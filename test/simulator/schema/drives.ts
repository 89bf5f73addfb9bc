import {
  diskSize,
  each,
  flag,
  integer,
  matching,
  number,
  numbered,
  oneOf,
  properties,
  required,
  text,
  upTo,
} from './types.ts';
import type { Parameters } from './types.ts';

const BUSES = { ide: 4, scsi: 31, virtio: 16, sata: 6 };

export const DRIVE_SLOTS = [
  ...Object.entries(BUSES).flatMap(([bus, count]) => Object.keys(numbered(bus, count, text))),
  'efidisk0',
  'tpmstate0',
];

const SLOTS = new Set(DRIVE_SLOTS);
export const isDriveSlot = (key: string) => SLOTS.has(key);

const volume = { file: required(text), 'import-from': text, size: diskSize };
const format = oneOf('raw qcow qed qcow2 vmdk cloop');

const rateLimits = (direction: string): Parameters => ({
  ...each(`bps${direction} iops${direction} iops${direction}_max`, integer()),
  ...each(`bps${direction}_max_length iops${direction}_max_length`, integer(1)),
  ...each(`mbps${direction} mbps${direction}_max`, number()),
});

export function driveParameters(major: number): Parameters {
  const common = {
    ...volume,
    ...rateLimits(''),
    ...rateLimits('_rd'),
    ...rateLimits('_wr'),
    ...each('backup detect_zeroes replicate shared snapshot', flag),
    ...(major === 8 && { ...each('cyls heads secs', integer()), trans: oneOf('none lba auto') }),
    aio: oneOf('native threads io_uring'),
    cache: oneOf('none writethrough writeback unsafe directsync'),
    discard: oneOf('ignore on'),
    format,
    media: oneOf('cdrom disk'),
    rerror: oneOf('ignore report stop'),
    werror: oneOf('enospc ignore report stop'),
    serial: upTo(60),
  };
  const emulated = { ssd: flag, wwn: matching(/^0x[\da-f]{16}$/i) };
  const paravirtual = each('iothread ro', flag);
  const scsiOnly = {
    product: matching(/^[\w\s-]{0,16}$/),
    vendor: matching(/^[\w\s-]{0,8}$/),
    queues: integer(2),
    scsiblock: flag,
  };
  const drive = (keys: Parameters) => properties({ ...common, ...keys }, 'file');
  return {
    ...numbered('ide', BUSES.ide, drive({ ...emulated, model: upTo(120) })),
    ...numbered('sata', BUSES.sata, drive(emulated)),
    ...numbered('scsi', BUSES.scsi, drive({ ...emulated, ...paravirtual, ...scsiOnly })),
    ...numbered('virtio', BUSES.virtio, drive(paravirtual)),
    ...numbered('unused', 256, properties({ file: required(text) }, 'file')),
    efidisk0: properties(
      {
        ...volume,
        format,
        efitype: oneOf('2m 4m'),
        'pre-enrolled-keys': flag,
        'ms-cert': oneOf('2011 2023 2023w 2023k'),
      },
      'file',
    ),
    tpmstate0: properties(
      { ...volume, version: oneOf('v1.2 v2.0'), ...(major === 9 && { format: oneOf('raw qcow2 vmdk') }) },
      'file',
    ),
  };
}
