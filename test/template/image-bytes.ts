/** As much of a qcow2 image as the simulator reads: the magic, and a virtual size of 3 GiB. */
export const QCOW2 = Buffer.alloc(32);
QCOW2.write('QFI\u00fb', 'latin1');
QCOW2.writeBigUInt64BE(3n << 30n, 24);
