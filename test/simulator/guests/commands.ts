import type { ServerChannel } from 'ssh2';
import type { CommandResult } from './behaviour.ts';
import type { Guest } from './guest.ts';

function statusJson({ behaviour, seed }: Guest) {
  const stage = (errors: string[] = [], warnings: string[] = []) => ({
    errors,
    ...(!behaviour.oldCloudInit && { recoverable_errors: warnings.length > 0 ? { WARNING: warnings } : {} }),
  });
  return JSON.stringify({
    v1: {
      datasource: 'DataSourceNoCloud [seed=/dev/sr0]',
      'init-local': stage(),
      init: stage([], seed?.warnings),
      'modules-config': stage(),
      'modules-final': stage(behaviour.cloudInitErrors, behaviour.cloudInitWarnings),
      stage: null,
    },
  });
}

async function waitForPackageLock(guest: Guest, say: (line: string) => void) {
  const { packageLockFor } = guest.behaviour;
  if (packageLockFor !== undefined) guest.after(packageLockFor, () => guest.set({ packageLock: undefined }));
  for (let holder; (holder = guest.behaviour.packageLock);) {
    say(`locked ${holder}`);
    await guest.until(() => guest.behaviour.packageLock !== holder);
  }
}

/** Plays the driver's `watch` script. It gives no result when the connection is lost under it. */
async function watch(guest: Guest, say: (line: string) => void, hangUp: () => void) {
  const { droppedConnections = 0 } = guest.behaviour;
  const finished = () => guest.reached('cloud-init') && !guest.behaviour.cloudInitHangs;
  if (!finished() || droppedConnections > 0) say('stage modules-final');
  if (droppedConnections > 0) {
    guest.set({ droppedConnections: droppedConnections - 1 });
    return hangUp();
  }
  await guest.until(finished);
  const { agent = 'installed', reboots, earlierFailure } = guest.behaviour;
  say(`agent ${agent === 'installed' || agent === 'silent' ? 'yes' : 'no'}`);
  say(`status ${statusJson(guest)}`);
  if (earlierFailure && !reboots) say(`earlier ${earlierFailure}`);
  if (reboots) {
    say('rebooting');
    guest.set({ reboots: false });
    return guest.after(guest.durations.guestShutdown, () =>
      guest.reboot({ newAddress: reboots === 'with-new-address' }),
    );
  }
  await waitForPackageLock(guest, say);
  guest.handedOver = true;
  return { stdout: 'ready\n' };
}

function plainCommand(guest: Guest, command: string, user: string): CommandResult {
  const [name, ...words] = command.trim().split(/\s+/);
  if (name === 'hostname') return { stdout: `${guest.hostname}\n` };
  if (name === 'whoami') return { stdout: `${user}\n` };
  if (name === 'echo') return { stdout: `${words.join(' ').replaceAll(/["']/g, '')}\n` };
  if (name === 'exit') return { code: Number(words[0] ?? 0) };
  if (name === 'true' || name === 'false') return { code: name === 'true' ? 0 : 1 };
  return { stderr: `sh: 1: ${name}: not found\n`, code: 127 };
}

export async function runCommand(
  guest: Guest,
  command: string,
  user: string,
  channel: ServerChannel,
  hangUp: () => void,
) {
  const script = /\bsh -s (?:-- )?(watch|evidence)\b/.exec(command)?.[1];
  const record = { command, user, stdin: '' };
  guest.commands.push(record);
  channel.on('data', (chunk: Buffer) => (record.stdin += chunk));
  if (script) await new Promise((resolve) => channel.once('end', resolve));
  const { exec, lastModule = 'final_message', output = '' } = guest.behaviour;
  let result: CommandResult | void = await exec?.(command, user);
  if (script === 'watch') result ??= await watch(guest, (line) => channel.write(`${line}\n`), hangUp);
  else if (script === 'evidence') result ??= { stdout: `module ${lastModule}\n${output}` };
  else result ??= plainCommand(guest, command, user);
  if (!result) return;
  if (result.stderr) channel.stderr.write(result.stderr);
  channel.write(result.stdout ?? '', () => {
    channel.exit(result.code ?? 0);
    channel.end();
  });
}
