# Each field is an option in camelCase. Numbers are text, and repeatable options are lists.
apiVersion: rke-machine-config.cattle.io/v1
kind: PveConfig
metadata:
  name: pve-medium
  namespace: fleet-default
template: debian-13
node: auto
processorCores: '4'
memory: 8G
diskSize: 40G
extraDisk:
  - size=100G,serial=data
onboot: true
tags: rke2
# Rancher adds its install script to this.
cloudConfig: |
  #cloud-config
  packages:
    - open-iscsi
    - qemu-guest-agent
