apiVersion: v2
name: pve-node-driver
description: Registers the Proxmox VE node driver with Rancher
type: application
version: 0.1.0
