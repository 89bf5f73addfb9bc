// The entry of the release executable, which holds both commands.
import { basename } from 'node:path';
import { runCli, runPlugin } from './main.ts';

const CLI_NAME = 'pve-provision';

// rancher-machine hands its own command line to a plugin, so in plugin mode the arguments say nothing.
const namedInArguments = process.argv[2] === CLI_NAME && !process.env.MACHINE_PLUGIN_TOKEN;
if (namedInArguments) process.argv.splice(2, 1);

void (namedInArguments || basename(process.argv0) === CLI_NAME ? runCli() : runPlugin());
