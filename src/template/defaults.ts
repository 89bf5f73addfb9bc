export const TEMPLATE_DEFAULTS = {
  cores: 2,
  cpuType: 'x86-64-v2-AES',
  memoryGiB: 2,
  /** Cloud images come with 2 to 4 GiB, too little for a container runtime and its images. */
  diskGiB: 16,
};
