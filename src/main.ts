// Each side is loaded only when it runs: clients start a plugin for every machine they list.
import { version } from '../package.json';

const WHAT_IT_IS = `docker-machine-driver-pve ${version}: a docker-machine and Rancher driver for Proxmox VE.
It is started by its client, not by hand. Put it on PATH, then run:

  docker-machine create -d pve --help

To make machines without docker-machine, use pve-provision.`;

export async function runPlugin(): Promise<void> {
  // This comes before any look at the arguments, which under rancher-machine are the client's own.
  if (process.env.MACHINE_PLUGIN_TOKEN === '42') return (await import('./plugin/serve.ts')).serve();
  const given = (...flags: string[]): boolean => flags.includes(process.argv[2] ?? '');
  if (given('--version', '-version', '-v')) return console.log(version);
  if (given('--help', '-help', '-h')) return console.log(WHAT_IT_IS);
  console.error(WHAT_IT_IS);
  process.exitCode = 1;
}

export async function runCli(): Promise<void> {
  process.exitCode = await (await import('./cli/program.ts')).run(process.argv.slice(2), version);
}
