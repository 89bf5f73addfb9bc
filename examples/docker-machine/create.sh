#!/bin/sh
# Creates a machine with docker-machine, runs a command on it, and removes it.
# Needs docker-machine-driver-pve on PATH, and PVE_URL, PVE_TOKEN_ID, PVE_TOKEN_SECRET and PVE_TEMPLATE
# in the environment; for Proxmox's own certificate, also PVE_CA_CERT or PVE_TLS_FINGERPRINT.
set -eu
name=${1:-docker-1}

docker-machine create -d pve \
  --pve-processor-cores 2 \
  --pve-memory 2G \
  --pve-disk-size 20G \
  --pve-tags example \
  "$name"

docker-machine ssh "$name" hostname
docker-machine rm -y "$name"
