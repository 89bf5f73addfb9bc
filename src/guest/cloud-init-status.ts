interface CloudInitOutcome {
  errors: string[];
  /** What cloud-init calls recoverable errors; versions before 23.4 report none. */
  warnings: string[];
}

interface Stage {
  errors?: unknown[];
  recoverable_errors?: Record<string, unknown[]>;
}

/** Reads /run/cloud-init/status.json. */
export function parseStatus(json: string): CloudInitOutcome {
  let stages: (Stage | null)[];
  try {
    stages = Object.values((JSON.parse(json) as { v1: Record<string, Stage | null> }).v1);
  } catch {
    return { errors: ['its status file cannot be read'], warnings: [] };
  }
  const distinct = (pick: (stage: Stage) => unknown[]): string[] => [
    ...new Set(stages.flatMap((stage) => pick(stage ?? {})).map(String)),
  ];
  return {
    errors: distinct((stage) => stage.errors ?? []).map(plainError),
    warnings: distinct((stage) =>
      Object.entries(stage.recoverable_errors ?? {}).flatMap(([level, messages]) =>
        level === 'DEPRECATED' ? [] : messages,
      ),
    ),
  };
}

/** A module's error is a Python tuple in text: `('scripts_user', RuntimeError('…'))`. */
function plainError(error: string): string {
  const [, module, reason] = /^\('([\w-]+)', \w+\(['"]?(.*?)['"]?,?\)\)$/s.exec(error) ?? [];
  return module ? `module ${module}: ${reason}` : error;
}

/** Tells a module's failure from cloud-init's being stopped by a shutdown. */
export function isModuleFailure(error: string): boolean {
  return error.startsWith('module ');
}
