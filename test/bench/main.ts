// npm run bench -- [--driver NAME=BINARY]... [--only SCENARIO]... [--runs N] [--boot-seconds N]
//   [--access-log FILE]
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { PLUGIN_BINARY } from '../support/plugin-client.ts';
import { openBench } from './bench.ts';
import { crowd } from './crowd.ts';
import { lifeCycle } from './life-cycle.ts';
import { Results } from './results.ts';
import { amongOthers, commands, fleet, listing } from './scale.ts';
import { untilFirstLine } from './start-up.ts';

const START_UP_SAMPLES = 15;

const { values } = parseArgs({
  options: {
    driver: { type: 'string', multiple: true, default: [`pve=${PLUGIN_BINARY}`] },
    only: { type: 'string', multiple: true, default: ['start-up', 'life-cycle', 'crowd'] },
    runs: { type: 'string', default: '3' },
    'boot-seconds': { type: 'string', default: '120' },
    'access-log': { type: 'string' },
  },
});
const drivers = values.driver
  .map((given) => given.split('='))
  .map(([name, binary = name]) => ({ name, binary: resolve(binary) }));
const bench = await openBench(values['access-log']);

/** Each gives one run's measures for one driver. The last three need a build of ours. */
const SCENARIOS = {
  'start-up': async (binary) => ({
    'Plugin start, ms': await untilFirstLine(binary),
    'Bare Node, ms': await untilFirstLine(process.execPath, ['-e', 'console.log(1)']),
  }),
  'life-cycle': (binary) => lifeCycle(bench, binary),
  crowd: (binary) => crowd(bench, binary, Number(values['boot-seconds'])),
  commands,
  scale: async (binary) => ({
    ...(await fleet(binary, 20)),
    ...(await fleet(binary, 200)),
    ...(await amongOthers(binary, 20)),
    ...(await amongOthers(binary, 2000)),
  }),
  listing: (binary) => listing(binary, 50),
};

try {
  console.log(
    bench.simulator
      ? 'Against the simulator: these are not figures of a real Proxmox.'
      : `Against ${process.env.PVE_URL}.`,
  );
  for (const scenario of values.only) {
    if (!SCENARIOS[scenario]) throw new Error(`The scenarios are ${Object.keys(SCENARIOS).join(', ')}`);
    const results = new Results();
    const runs = Number(values.runs) * (scenario === 'start-up' ? START_UP_SAMPLES : 1);
    // The drivers take turns, so that a busy spell of the machine does not fall on one alone.
    for (let run = 0; run < runs; run++) {
      for (const { name, binary } of drivers) results.add(name, await SCENARIOS[scenario](binary));
    }
    results.print(scenario);
  }
} finally {
  await bench.close();
}
