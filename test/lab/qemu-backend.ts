import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { AttachedDrive, GuestBackend, GuestVm } from '../simulator/guest-backend.ts';
import { askAgent } from './agent-port.ts';
import { type GuestFiles, qemuArguments, tapName } from './qemu-arguments.ts';
import { launchQemu, type QemuProcess } from './qemu-process.ts';

const run = promisify(execFile);
const BOOT_SLOT = 'scsi0';

export interface QemuSettings {
  /** What build-image.sh wrote. */
  image: string;
  accelerator: string;
  /** The image file behind each template's VMID. */
  templates: Record<number, string>;
  /** Where each guest's serial console is kept, under the VM's name. */
  logs: string;
}

/** Real guests for the simulator, on the bridges of the lab's node. */
export function createQemuBackend({ image, accelerator, templates, logs }: QemuSettings): GuestBackend {
  const root = mkdtempSync(join(tmpdir(), 'guests-'));
  const running = new Map<string, QemuProcess>();
  const directoryOf = (vmid: number) => join(root, String(vmid));

  const filesOf = (vm: GuestVm): GuestFiles => ({
    drive: (slot) => join(directoryOf(vm.vmid), slot),
    agentSocket: join(directoryOf(vm.vmid), 'agent'),
    console: join(logs, `${vm.config.name}.log`),
  });

  /** A template is one of the images, or a guest that ran here before it was converted. */
  function backingOf(template: number) {
    return templates[template]
      ? ['-b', join(image, templates[template]), '-F', 'raw']
      : ['-b', join(directoryOf(template), BOOT_SLOT), '-F', 'qcow2'];
  }

  async function prepareDrive(vm: GuestVm, drive: AttachedDrive) {
    const path = filesOf(vm).drive(drive.slot);
    if (drive.cdrom) {
      if (drive.bytes) writeFileSync(path, drive.bytes);
    } else if (!existsSync(path)) {
      const backing = drive.slot === BOOT_SLOT ? backingOf(vm.clonedFrom!) : [];
      await run('qemu-img', ['create', '-f', 'qcow2', ...backing, path, String(drive.size)]);
    }
  }

  async function cutPower(key: string) {
    const qemu = running.get(key);
    running.delete(key);
    await qemu?.kill();
  }

  const monitor = async (vm: GuestVm, command: string, parameters?: object) =>
    running.get(vm.key)?.command(command, parameters);

  return {
    sshPort: 22,

    async start(vm, poweredOff) {
      mkdirSync(directoryOf(vm.vmid), { recursive: true });
      for (const drive of vm.drives) await prepareDrive(vm, drive);
      const qemu = await launchQemu(qemuArguments(vm, filesOf(vm), image, accelerator));
      running.set(vm.key, qemu);
      void qemu.exited.then(() => running.get(vm.key) === qemu && running.delete(vm.key) && poweredOff());
      for (const nic of vm.nics) {
        await run('ip', ['-n', 'node', 'link', 'set', tapName(nic), 'master', nic.bridge!, 'up']);
      }
      await qemu.command('cont');
    },

    shutdown: (vm) => monitor(vm, 'system_powerdown'),
    setPaused: (vm, paused) => monitor(vm, paused ? 'stop' : 'cont'),
    eject: (vm, slot) => monitor(vm, 'eject', { id: slot, force: true }),
    agent: (vm, command, signal) => askAgent(filesOf(vm).agentSocket, command, signal),

    stop: (vm) => cutPower(vm.key),

    async destroy(vm) {
      rmSync(directoryOf(vm.vmid), { recursive: true, force: true });
    },

    async netout(vm) {
      const { stdout } = await run('ip', ['-n', 'node', '-json', '-stats', 'link']);
      const taps = vm.nics.map(tapName);
      return JSON.parse(stdout)
        .filter((link) => taps.includes(link.ifname))
        .reduce((sum, link) => sum + link.stats64.rx.bytes, 0);
    },

    async close() {
      await Promise.all([...running.keys()].map(cutPower));
      rmSync(root, { recursive: true, force: true });
    },
  };
}
