// An ISO 9660 (ECMA-119) image with one directory. The files are listed twice: under numbered names
// in the primary volume, which allows no hyphen or lower case, and under their own in the Joliet
// volume, which is the one Linux mounts. Dates are left unset, so equal input gives equal bytes.

const SECTOR = 2048;
const FIRST_DESCRIPTOR = 16;
const TERMINATOR = 18;
const FIRST_FILE = 25;
// As many of the longest names as fit in a directory of one sector.
const MAX_FILES = 12;
const SELF = Buffer.of(0);
const PARENT = Buffer.of(1);

interface Extent {
  sector: number;
  size: number;
}

interface PlacedFile extends Extent {
  name: string;
  content: Uint8Array;
}

interface Volume {
  descriptorType: number;
  escapeSequence: string;
  /** The first of three sectors: two path tables and the root directory. */
  tables: number;
  encode: (text: string) => Buffer;
  fileName: (name: string, index: number) => string;
}

const VOLUMES: Volume[] = [
  {
    descriptorType: 1,
    escapeSequence: '',
    tables: 19,
    encode: (text) => Buffer.from(text, 'ascii'),
    fileName: (_name, index) => `FILE${String(index).padStart(2, '0')}.;1`,
  },
  {
    descriptorType: 2,
    escapeSequence: '%/E',
    tables: 22,
    encode: (text) => Buffer.from(text, 'utf16le').swap16(),
    fileName: (name) => name,
  },
];

export function buildIso(label: string, files: Record<string, Uint8Array>): Buffer {
  checkNames(label, Object.keys(files));
  let nextSector = FIRST_FILE;
  const placed = Object.entries(files)
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, content]): PlacedFile => {
      const sector = nextSector;
      nextSector += Math.max(1, Math.ceil(content.length / SECTOR));
      return { name, content, sector, size: content.length };
    });
  // Linux reads whole 4 KiB pages, so the image must not end in the middle of one.
  const sectorCount = nextSector + (nextSector % 2);

  const image = Buffer.alloc(sectorCount * SECTOR);
  const put = (sector: number, bytes: Uint8Array): void => image.set(bytes, sector * SECTOR);
  for (const [index, volume] of VOLUMES.entries()) {
    const root = { sector: volume.tables + 2, size: SECTOR };
    put(FIRST_DESCRIPTOR + index, volumeDescriptor(volume, label, sectorCount, root));
    put(volume.tables, pathTable(root, littleEndian));
    put(volume.tables + 1, pathTable(root, bigEndian));
    put(root.sector, directory(volume, root, placed));
  }
  put(TERMINATOR, descriptorHeader(255));
  for (const file of placed) put(file.sector, file.content);
  return image;
}

function checkNames(label: string, names: string[]): void {
  if (!/^[\w-]{1,16}$/.test(label)) {
    throw new RangeError(`An ISO label is 1 to 16 letters, digits, "-" or "_", not "${label}"`);
  }
  if (names.length > MAX_FILES) throw new RangeError(`An ISO holds at most ${MAX_FILES} files`);
  // Linux drops a final dot from a name.
  const unfit = names.find((name) => !/^[\w.-]{0,63}[\w-]$/.test(name));
  if (unfit !== undefined) throw new RangeError(`"${unfit}" cannot be the name of a file in an ISO`);
}

function descriptorHeader(type: number): Buffer {
  return Buffer.concat([Buffer.of(type), Buffer.from('CD001'), Buffer.of(1)]);
}

function volumeDescriptor(volume: Volume, label: string, sectorCount: number, root: Extent): Buffer {
  const text = (value: string, bytes: number): Buffer =>
    volume.encode(value.padEnd(bytes)).subarray(0, bytes);
  const descriptor = Buffer.alloc(SECTOR);
  descriptor.set(descriptorHeader(volume.descriptorType));
  descriptor.set(text('', 32), 8); // system
  descriptor.set(text(label, 32), 40);
  descriptor.set(bothEndian(sectorCount, 4), 80);
  descriptor.write(volume.escapeSequence, 88);
  descriptor.set(bothEndian(1, 2), 120); // volumes in the set
  descriptor.set(bothEndian(1, 2), 124); // this volume's number
  descriptor.set(bothEndian(SECTOR, 2), 128);
  descriptor.set(bothEndian(pathTable(root, bigEndian).length, 4), 132);
  descriptor.set(littleEndian(volume.tables, 4), 140);
  descriptor.set(bigEndian(volume.tables + 1, 4), 148);
  descriptor.set(directoryRecord(SELF, root, 'directory'), 156);
  descriptor.set(text('', 512), 190); // volume set, publisher, preparer, application
  for (const offset of [702, 739, 776]) descriptor.set(text('', 37), offset); // copyright, abstract, bibliography
  for (const offset of [813, 830, 847, 864]) descriptor.write('0'.repeat(16), offset); // dates
  descriptor[881] = 1; // file structure version
  return descriptor;
}

function pathTable(root: Extent, integer: typeof bigEndian): Buffer {
  return Buffer.concat([
    Buffer.of(SELF.length, 0),
    integer(root.sector, 4),
    integer(1, 2),
    SELF,
    Buffer.of(0),
  ]);
}

function directory(volume: Volume, root: Extent, files: PlacedFile[]): Buffer {
  return Buffer.concat([
    directoryRecord(SELF, root, 'directory'),
    directoryRecord(PARENT, root, 'directory'),
    ...files.map((file, index) =>
      directoryRecord(volume.encode(volume.fileName(file.name, index)), file, 'file'),
    ),
  ]);
}

function directoryRecord(name: Buffer, extent: Extent, kind: 'file' | 'directory'): Buffer {
  const record = Buffer.alloc(2 * Math.ceil((33 + name.length) / 2));
  record[0] = record.length;
  record.set(bothEndian(extent.sector, 4), 2);
  record.set(bothEndian(extent.size, 4), 10);
  record[25] = kind === 'directory' ? 2 : 0;
  record.set(bothEndian(1, 2), 28); // volume number
  record[32] = name.length;
  record.set(name, 33);
  return record;
}

function bigEndian(value: number, bytes: number): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer.writeUIntBE(value, 0, bytes);
  return buffer;
}

function littleEndian(value: number, bytes: number): Buffer {
  return bigEndian(value, bytes).reverse();
}

function bothEndian(value: number, bytes: number): Buffer {
  return Buffer.concat([littleEndian(value, bytes), bigEndian(value, bytes)]);
}
