// Ten creates at once, and what they do to everybody else's use of the API.
import { setTimeout as delay } from 'node:timers/promises';
import { listClusterVms } from '../../src/proxmox/cluster.ts';
import { readStatus } from '../../src/proxmox/vms.ts';
import { percentile } from './results.ts';
import { sweepUp } from './sweep-up.ts';

const CROWD = 10;
const PROBE_EVERY_MS = 500;

/** `bootSeconds`: how long to let the guests boot; with 0 the creates are ended once their VMs run. */
export async function crowd(bench, binary, bootSeconds) {
  const runningAt = new Map();
  const watch = (vm) =>
    bench.seenRunning(vm, 250).then(
      (at) => runningAt.set(vm.vmid, at),
      () => {},
    );
  bench.requests.on('start', watch);
  const tally = { failed: 0, finished: 0 };

  const began = Date.now();
  const creates = await Promise.all(
    Array.from({ length: CROWD }, () => bench.beginCreate(binary, bench.newName())),
  );
  try {
    creates.forEach(({ done }) =>
      done.then(
        () => tally.finished++,
        () => tally.failed++,
      ),
    );
    while (runningAt.size + tally.failed < CROWD) await delay(50);
    const seconds = (Math.max(...runningAt.values()) - began) / 1000;
    const started = {
      'Failed before starting, of ten': CROWD - runningAt.size,
      'Until the last VM runs, s': seconds,
      'VMs started a second': runningAt.size / seconds,
    };
    if (!bootSeconds) return started;

    const endsAt = Date.now() + bootSeconds * 1000;
    const latencies = await probe(bench, () => tally.failed + tally.finished < CROWD && Date.now() < endsAt);
    return {
      ...started,
      'Finished, of ten': tally.finished,
      'Until the last create ended, s': (Date.now() - began) / 1000,
      'Unrelated call meanwhile: median, ms': percentile(latencies, 0.5),
      'Unrelated call meanwhile: p95, ms': percentile(latencies, 0.95),
    };
  } finally {
    bench.requests.off('start', watch);
    await Promise.all(creates.map(({ plugin }) => plugin.kill()));
    await sweepUp(bench);
  }
}

/** Times the template's status, which needs one of the three workers. Slow answers do not delay later probes. */
function probe(bench, goesOn) {
  return bench.api(async (api) => {
    const template = (await listClusterVms(api)).find((vm) => vm.template);
    const latencies = [];
    for (; goesOn(); await delay(PROBE_EVERY_MS)) {
      const asked = Date.now();
      latencies.push(
        readStatus(api.impatient(), template)
          .catch(() => {})
          .then(() => Date.now() - asked),
      );
    }
    return Promise.all(latencies);
  });
}
