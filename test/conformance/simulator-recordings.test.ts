import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { apiClient } from '../simulator/index.ts';
import { likenessOf } from './simulator/likeness.ts';
import { prepare } from './simulator/preparations.ts';
import { recordingsOf } from './simulator/recordings.ts';
import type { Recording } from './simulator/recordings.ts';
import { requestOf } from './simulator/requests.ts';
import { reasonToSkip } from './simulator/skipped.ts';
import { setStage } from './simulator/stage.ts';
import type { Stage } from './simulator/stage.ts';

const REPLAYED = { 8: 424, 9: 425 };

async function replay(stage: Stage, recording: Recording) {
  await prepare(stage, recording);
  const reply = await apiClient(stage.pve, stage.tokenFor(recording)).raw(
    requestOf(recording, stage.replacements),
  );
  const task = stage.pve.cluster.tasks.get(reply.data);
  await task?.done;
  if (task && recording.task) stage.replacements.set(recording.task.status.upid, task.upid);
  return {
    ...reply,
    headers: reply.headers as Record<string, string>,
    exitstatus: recording.task && task?.exitstatus,
  };
}

// The cases of one version share a simulator and build on one another, as they did when recorded.
describe.each([8, 9] as const)('the simulator answers as Proxmox %i did', (major) => {
  const recordings = recordingsOf(major);
  let stage: Stage;
  beforeAll(async () => void (stage = await setStage(major)));
  afterAll(() => stage.pve.close());

  for (const recording of recordings) {
    const reason = reasonToSkip(recording);
    test.skipIf(reason)(reason ? `${recording.case}: ${reason}` : recording.case, async () => {
      const recorded = { ...recording, exitstatus: recording.task?.status.exitstatus };
      expect(likenessOf(recording, await replay(stage, recording))).toEqual(likenessOf(recording, recorded));
    });
  }

  test('no case has dropped out of the replay', () => {
    expect(recordings.filter((recording) => !reasonToSkip(recording))).toHaveLength(REPLAYED[major]);
  });
});
