import { readFileSync } from 'node:fs';

export type Major = 8 | 9;

export interface Recording {
  case: string;
  auth?: string | null;
  method?: string;
  path: string;
  params: any;
  encoding: 'query' | 'form' | 'json' | 'raw' | null;
  requestHeaders?: Record<string, string>;
  status: number | null;
  reason: string;
  headers: Record<string, string>;
  body: any;
  task?: { status: Record<string, string>; log: string[] };
}

const reference = (name: string) =>
  readFileSync(new URL(`../../../../shared/reference/${name}`, import.meta.url), 'utf8');

export const schemaOf = (major: Major) => JSON.parse(reference(`pve-schema-${major}.json`)).endpoints;

/** The exchanges, without the measurements between them. */
function exchangesOf(major: Major): Recording[] {
  const lines = reference(`pve-transcripts-${major}.jsonl`).trim().split('\n');
  return lines.map((line) => JSON.parse(line)).filter((recording) => recording.method);
}

/** Cases were recorded by several threads at once. Both versions are replayed in the order that 9's ended. */
export function recordingsOf(major: Major) {
  const order = exchangesOf(9).map((recording) => recording.case);
  const place = (recording: Recording) =>
    order.indexOf(recording.case.replace('VM.Monitor', 'VM.GuestAgent.Audit'));
  return exchangesOf(major).toSorted((a, b) => place(a) - place(b));
}
