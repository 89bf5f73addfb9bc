import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AttachedDrive, AttachedNic, GuestVm } from '../simulator/guest-backend.ts';

export interface GuestFiles {
  drive(slot: string): string;
  agentSocket: string;
  console: string;
}

// norandmaps lets the emulator reuse code that it translated for earlier processes.
const FAST_BOOT = 'norandmaps mitigations=off no_timer_check noreplace-smp cryptomgr.notests';

/** Named after the MAC, since simulators that run side by side hand out the same VMIDs. */
export const tapName = (nic: AttachedNic) => `tap${nic.mac.replaceAll(':', '')}`;

function driveArguments(drive: AttachedDrive, files: GuestFiles) {
  const [, bus, index] = /^([a-z]+)(\d+)$/.exec(drive.slot)!;
  const kind = drive.cdrom ? 'cd' : 'hd';
  const device = {
    scsi: `scsi-${kind},bus=scsihw.0,scsi-id=${index}`,
    ide: `ide-${kind},bus=ide.${Number(index) >> 1},unit=${Number(index) % 2}`,
    virtio: 'virtio-blk-pci',
  }[bus];
  if (!device) throw new Error(`The lab has no ${bus} controller`);

  const file = `file=${files.drive(drive.slot)}`;
  const medium = drive.cdrom
    ? ['media=cdrom', ...(drive.bytes ? [file, 'format=raw'] : [])]
    : [file, 'format=qcow2'];
  const serial = drive.options.serial ? `,serial=${drive.options.serial}` : '';
  return [
    ['-drive', ['if=none', `id=drive-${drive.slot}`, ...medium].join(',')],
    ['-device', `${device},id=${drive.slot},drive=drive-${drive.slot}${serial}`],
  ];
}

/** The QEMU command line for a VM's Proxmox config. It starts frozen, and takes QMP on standard input. */
export function qemuArguments(vm: GuestVm, files: GuestFiles, image: string, accelerator: string): string[] {
  const root = readFileSync(join(image, 'cmdline'), 'utf8').trim();
  const uuid = /uuid=([^,]+)/.exec(vm.config.smbios1 ?? '')?.[1];
  const agentPort = [
    ['-chardev', `socket,id=agent,path=${files.agentSocket},server=on,wait=off`],
    ['-device', 'virtio-serial-pci'],
    ['-device', 'virtserialport,chardev=agent,name=org.qemu.guest_agent.0'],
  ];
  return [
    ['-S', '-nodefaults', '-display', 'none', '-qmp', 'stdio'],
    ['-accel', accelerator, '-m', vm.config.memory ?? '512'],
    uuid ? ['-uuid', uuid] : [],
    ['-chardev', `file,id=console,path=${files.console},append=on`, '-serial', 'chardev:console'],
    ['-kernel', join(image, 'vmlinuz'), '-initrd', join(image, 'initrd')],
    ['-append', `${root} rw console=ttyS0 quiet ${FAST_BOOT}`],
    ['-device', 'virtio-rng-pci', '-device', 'virtio-scsi-pci,id=scsihw'],
    // Before the parts that come and go, so that interface names stay the same.
    vm.nics.map((nic) => [
      ['-netdev', `tap,id=${nic.slot},ifname=${tapName(nic)},script=no,downscript=no`],
      ['-device', `virtio-net-pci,netdev=${nic.slot},mac=${nic.mac},romfile=`],
    ]),
    vm.agentEnabled ? agentPort : [],
    vm.drives.map((drive) => driveArguments(drive, files)),
  ].flat(3);
}
