export interface Progress {
  level: 'info' | 'warning' | 'debug';
  message: string;
}

export type Report = (level: Progress['level'], message: string) => void;
