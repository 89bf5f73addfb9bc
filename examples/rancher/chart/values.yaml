# Install this in the cluster that runs Rancher. To change drivers, upgrade the release: deleting a NodeDriver
# deletes the schema of its machines.

# Where Rancher downloads the release archive, or the bare docker-machine-driver-pve executable.
url: ''
# That file's SHA-256.
checksum: ''
