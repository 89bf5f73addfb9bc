import type { Authentication } from '../http/authentication.ts';
import { accessRoutes } from './access.ts';
import { cloneRoute } from './clone.ts';
import { clusterRoutes } from './cluster.ts';
import { configRoutes } from './config.ts';
import { createRoute } from './create.ts';
import { haRoutes } from './ha.ts';
import { lifecycleRoutes } from './lifecycle.ts';
import { nodeRoutes } from './nodes.ts';
import { powerRoutes } from './power.ts';
import type { Route } from './route.ts';
import { statusRoutes } from './status.ts';
import { storageRoutes } from './storage.ts';
import { taskRoutes } from './tasks.ts';
import { transferRoutes } from './transfer.ts';

export const allRoutes = (major: 8 | 9, authentication: Authentication): Route[] => [
  ...taskRoutes,
  ...statusRoutes(major),
  ...configRoutes(major),
  ...powerRoutes,
  ...lifecycleRoutes,
  cloneRoute,
  createRoute(major),
  ...storageRoutes,
  ...transferRoutes,
  ...nodeRoutes(major),
  ...clusterRoutes,
  ...haRoutes(major),
  ...accessRoutes(authentication),
];
