import { EventEmitter } from 'node:events';

/** The requests that a driver makes, however they are seen. A VM's start is also an event. */
export class RequestLog extends EventEmitter {
  lines: { line: string; at: number }[] = [];

  /** Takes any text that holds an HTTP request line. */
  note(text: string) {
    const [, method, path] = /(?:^|")(GET|POST|PUT|DELETE) \/api2\/json(\S*) HTTP/.exec(text) ?? [];
    if (!method) return;
    this.lines.push({ line: `${method} ${path}`, at: Date.now() });
    const [, node, vmid] = /^\/nodes\/([^/]+)\/qemu\/(\d+)\/status\/start/.exec(path) ?? [];
    if (node) this.emit('start', { node, vmid: Number(vmid), at: Date.now() });
  }
}
