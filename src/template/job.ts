import type { Undoable } from '../machine/create/rollback.ts';
import type { TemplateSite } from './checks.ts';
import type { Image } from './image.ts';

/** One making of a template. It is undone as a machine's create is, with the image in place of the seed. */
export interface Job extends Undoable {
  site: TemplateSite;
  image: Image;
}
