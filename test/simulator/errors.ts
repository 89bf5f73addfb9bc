/** A refusal by the API. Inside a task, its message becomes the exit status. */
export class ApiError extends Error {
  status: number;
  errors?: Record<string, string>;

  constructor(status: number, reason: string, errors?: Record<string, string>) {
    super(reason);
    this.status = status;
    this.errors = errors;
  }
}

/** A refusal by the HTTP server, before the API is reached: its body is plain text or empty. */
export class ServerError extends ApiError {
  body: string;

  constructor(status: number, reason: string, body = reason) {
    super(status, reason);
    this.body = body;
  }
}

export function fail(reason: string): never {
  throw new ApiError(500, reason);
}

export function badParameters(errors: Record<string, string>): never {
  throw new ApiError(400, 'Parameter verification failed.', errors);
}

export function forbid(detail?: string): never {
  throw new ApiError(403, detail ? `Permission check failed (${detail})` : 'Permission check failed');
}
