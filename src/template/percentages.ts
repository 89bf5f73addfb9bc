import type { Api } from '../proxmox/api.ts';
import type { Waiting } from '../proxmox/tasks.ts';

const PROGRESS_POLL_MS = 500;

/** Reports the percentage in a line of output, in steps of ten. */
export function percentages(api: Api, doing: string): Required<Waiting> {
  let shown = -1;
  const onLogLine = (line: string): void => {
    const tenths = Math.floor(Number(/([\d.]+)%/.exec(line)?.[1]) / 10);
    if (tenths > shown) {
      shown = tenths;
      api.report('info', `${doing}: ${tenths * 10}%`);
    }
  };
  return { quickestMs: PROGRESS_POLL_MS, onLogLine };
}
