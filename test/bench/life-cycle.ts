// One machine at a time, from create to removal.
import { once } from 'node:events';
import { NodeSSH } from 'node-ssh';
import { peakMemoryMiB } from './bench.ts';
import { sweepUp } from './sweep-up.ts';

const CLOCK_SAMPLES = 20;

export async function lifeCycle(bench, binary) {
  const { simulator } = bench;
  const name = bench.newName();
  const requestsBefore = await bench.requestsSoFar();
  const started = once(bench.requests, 'start').then(async ([vm]) => ({
    ...vm,
    runningAt: await bench.seenRunning(vm, 25),
  }));
  const simulatedReady = simulator?.guests
    .nextStarted()
    .then(() => Date.now() + simulator.durations.guestCloudInit);

  const launchedAt = Date.now();
  const { plugin, done } = await bench.beginCreate(binary, name);
  try {
    const saved = await done;
    const returnedAt = Date.now();
    const requests = (await bench.requestsSoFar()) - requestsBefore;
    const memory = peakMemoryMiB(plugin.pid);
    await plugin.close();

    const run = (method) => bench.command(binary, saved, method);
    const [status, ip] = [await run('GetState'), await run('GetIP')];
    const readyAt = await (simulatedReady ?? readyTimeInGuest(ip.result, saved));
    const [stop, rm] = [await run('Stop'), await run('Remove')];
    const { at: startRequestAt, runningAt } = await started;
    return {
      'Own waiting in a create, s': (startRequestAt - launchedAt + returnedAt - readyAt) / 1000,
      '… until the start request, s': (startRequestAt - launchedAt) / 1000,
      '… from guest ready until return, s': (returnedAt - readyAt) / 1000,
      'Plugin launch until the VM runs, s': (runningAt - launchedAt) / 1000,
      'Whole create, s': (returnedAt - launchedAt) / 1000,
      '`status`, s': status.seconds,
      '`ip`, s': ip.seconds,
      '`stop`, s': stop.seconds,
      '`rm` of a stopped machine, s': rm.seconds,
      'Requests in a create': requests,
      'Requests in `status`': status.requests,
      'Requests in `ip`': ip.requests,
      'Peak memory in a create, MiB': memory,
    };
  } finally {
    await plugin.kill();
    await sweepUp(bench);
  }
}

/** When cloud-init wrote result.json, on our clock. The quickest of several round trips gives the offset. */
async function readyTimeInGuest(host, { SSHPort: port, SSHUser: username, SSHKeyPath: privateKeyPath }) {
  const ssh = await new NodeSSH().connect({ host, port, username, privateKeyPath });
  const written = Number(await ssh.exec('stat', ['-c', '%.3Y', '/run/cloud-init/result.json'])) * 1000;
  const clock = await new Promise((resolve, reject) =>
    ssh.connection.exec(`LC_ALL=C bash -c 'while read; do echo $EPOCHREALTIME; done'`, (error, channel) =>
      error ? reject(error) : resolve(channel),
    ),
  );
  ssh.connection.setNoDelay(true);
  const samples = [];
  while (samples.length < CLOCK_SAMPLES) {
    const sent = Date.now();
    clock.write('\n');
    const [line] = await once(clock, 'data');
    samples.push({ roundTrip: Date.now() - sent, offset: Number(line) * 1000 - (sent + Date.now()) / 2 });
  }
  ssh.dispose();
  return written - samples.toSorted((a, b) => a.roundTrip - b.roundTrip)[0].offset;
}
