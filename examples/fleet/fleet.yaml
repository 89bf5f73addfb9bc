# yaml-language-server: $schema=../../schema/config.schema.json
#
#   pve-provision template create debian-13
#   pve-provision create --config fleet.yaml
#
# PVE_URL, PVE_TOKEN_ID and PVE_TOKEN_SECRET come from the environment, so this file can be committed.
template: debian-13
processor-cores: 2
memory: 2G
tags: [example]

groups:
  web:
    count: 2
    node: auto
    cloud-config: web-user-data.yaml

  databases:
    names: [db-main]
    memory: 4G
    disk-size: 20G
    extra-disk:
      - size: 50G
        serial: data
    network-config: db-network.yaml
