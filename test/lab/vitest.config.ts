import { defineConfig } from 'vitest/config';
import live from '../live/vitest.config.ts';

export default defineConfig({
  test: {
    ...live.test,
    include: [...live.test!.include!, 'test/lab/*.test.ts'],
    globalSetup: [],
    setupFiles: 'test/lab/setup.ts',
  },
});
