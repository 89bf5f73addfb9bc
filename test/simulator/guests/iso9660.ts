const SECTOR = 2048;
const PRIMARY = 1;
const SUPPLEMENTARY = 2;
const TERMINATOR = 255;
const ROOT_RECORD = 156;
const DIRECTORY_FLAG = 2;

function* descriptors(image: Buffer) {
  for (let offset = 16 * SECTOR; offset + SECTOR <= image.length; offset += SECTOR) {
    const descriptor = image.subarray(offset, offset + SECTOR);
    if (descriptor.toString('latin1', 1, 6) !== 'CD001' || descriptor[0] === TERMINATOR) return;
    yield descriptor;
  }
}

function extentOf(image: Buffer, record: Buffer) {
  const start = record.readUInt32LE(2) * SECTOR;
  return image.subarray(start, start + record.readUInt32LE(10));
}

function* rootFiles(image: Buffer, descriptor: Buffer) {
  const directory = extentOf(image, descriptor.subarray(ROOT_RECORD));
  for (let offset = 0; offset < directory.length;) {
    const record = directory.subarray(offset, offset + directory[offset]);
    // Records do not cross sectors: a zero length means padding up to the next.
    offset += record.length || SECTOR - (offset % SECTOR);
    if (record.length > 0 && !(record[25] & DIRECTORY_FLAG)) yield record;
  }
}

const identifierOf = (record: Buffer) => record.subarray(33, 33 + record[32]);
const withoutVersion = (name: string) => name.replace(/\.?(;1)?$/, '');
const jolietName = (record: Buffer) =>
  withoutVersion(Buffer.from(identifierOf(record)).swap16().toString('utf16le'));
const plainName = (record: Buffer) => withoutVersion(identifierOf(record).toString('latin1')).toLowerCase();

function rockRidgeName(record: Buffer) {
  const systemUse = 33 + record[32] + (record[32] % 2 === 0 ? 1 : 0);
  for (let offset = systemUse; record[offset + 2] >= 4; offset += record[offset + 2]) {
    if (record.toString('latin1', offset, offset + 2) === 'NM') {
      return record.toString('utf8', offset + 5, offset + record[offset + 2]);
    }
  }
  return undefined;
}

/** The label and root files of an image, named as Linux would: Rock Ridge, else Joliet, else plain. */
export function readIso(image: Buffer) {
  const all = [...descriptors(image)];
  const primary = all.find((descriptor) => descriptor[0] === PRIMARY);
  if (!primary) return undefined;
  const joliet = all.find(
    (descriptor) => descriptor[0] === SUPPLEMENTARY && descriptor.toString('latin1', 88, 90) === '%/',
  );
  const records = [...rootFiles(image, primary)];
  const named =
    joliet && !records.some(rockRidgeName)
      ? [...rootFiles(image, joliet)].map((record) => [jolietName(record), record] as const)
      : records.map((record) => [rockRidgeName(record) ?? plainName(record), record] as const);
  return {
    label: primary.toString('latin1', 40, 72).replace(/\W+$/, ''),
    files: Object.fromEntries(named.map(([name, record]) => [name, extentOf(image, record)])),
  };
}
