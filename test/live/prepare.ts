import { optionsFromEnvironment, parseOptions } from '../../src/options/parse.ts';
import { prepareClients } from '../scenarios/support/clients.ts';
import { isInstalled } from '../scenarios/support/programs.ts';

export async function setup() {
  // One message about missing PVE_* variables, instead of one from every scenario.
  parseOptions(optionsFromEnvironment(process.env), 'create');
  if (process.platform === 'linux' && isInstalled('go')) await prepareClients();
}
