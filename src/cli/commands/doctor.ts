import type { Check, Diagnosis } from '../../machine/diagnosis.ts';
import type { Options } from '../../options/table.ts';
import { badInput } from '../../support/errors.ts';
import { addOptionFlags, type Invocation, type Subcommand } from '../invocation.ts';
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

  async run(_command, invocation) {
    const options = invocation.optionsFor();
    const hasLogin = [undefined, ...invocation.groups.map(({ name }) => name)]
      .map(invocation.optionsFor)
      .some((given) => given['token-id'] || given['token-secret'] || given.username);
    const { diagnose, diagnoseWithoutLogin } = await import('../../machine/diagnosis.ts');
    const context = { signal: invocation.signal, onProgress: plainNarrator('', invocation.debug) };
    const { checks, failure } = hasLogin
      ? await forEachGroup(invocation, (given) => diagnose(given, context))
      : await diagnoseWithoutLogin(options, context);
    const setUp = hasLogin
      ? undefined
      : (await import('../../machine/preflight/set-up.ts')).setUpScript(options);

    if (invocation.json) printJson({ ok: !failure && !setUp, checks, setUp });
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

/** What holds for every group of the config file is said once; the rest names its groups. */
async function forEachGroup(
  { groups, optionsFor }: Invocation,
  diagnose: (options: Options) => Promise<Diagnosis>,
): Promise<Diagnosis> {
  if (groups.length === 0) return diagnose(optionsFor());
  const found = new Map<string, { check: Check; names: string[] }>();
  let failure: unknown;
  for (const { name } of groups) {
    const diagnosis = await diagnose(optionsFor(name));
    failure ??= diagnosis.failure;
    for (const check of diagnosis.checks) {
      const key = JSON.stringify(check);
      found.set(key, { check, names: [...(found.get(key)?.names ?? []), name] });
    }
  }
  const checks = [...found.values()].map(({ check, names }) =>
    names.length === groups.length ? check : { ...check, topic: `${check.topic} (${names.join(', ')})` },
  );
  return { checks, failure };
}
