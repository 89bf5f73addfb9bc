import { badInput } from '../../support/errors.ts';
import { addOptionFlags, type Subcommand } from '../invocation.ts';
import { exitCodeOf, printJson } from '../output.ts';
import { plainNarrator } from '../progress.ts';

const MARKS = { ok: '✔', note: '•', problem: '✖' };

export const doctor: Subcommand = {
  declare: (program) =>
    addOptionFlags(
      program
        .command('doctor')
        .description('Check, changing nothing, that a create would work; with no token, show how to make one')
        .option('--json', 'Print JSON'),
      () => true,
    ),

  async run(_command, { optionsFor, signal, json, debug }) {
    const options = optionsFor();
    const { diagnose, diagnoseWithoutLogin } = await import('../../machine/diagnosis.ts');
    const hasLogin = options['token-id'] || options['token-secret'] || options.username;
    const context = { signal, onProgress: plainNarrator('', debug) };
    const { checks, failure } = await (hasLogin ? diagnose : diagnoseWithoutLogin)(options, context);
    const setUp = hasLogin
      ? undefined
      : (await import('../../machine/preflight/set-up.ts')).setUpScript(options);

    if (json) printJson({ ok: !failure && !setUp, checks, setUp });
    else {
      // Without a token, standard output is the script alone, so that it can be saved or piped to a node.
      const print = setUp ? console.error : console.log;
      for (const { outcome, topic, detail } of checks) print(`${MARKS[outcome]} ${topic}: ${detail}`);
      if (setUp) console.log(setUp);
    }
    if (failure) return exitCodeOf(failure);
    return setUp ? exitCodeOf(badInput('no token yet')) : 0;
  },
};
