# Replaces the generated network configuration. This one asks for a lease, but keeps an MTU of its own.
version: 2
ethernets:
  primary:
    match:
      name: 'e*'
    dhcp4: true
    # Clones of one template may share a machine-id, and would then be offered one address.
    dhcp-identifier: mac
    dhcp4-overrides:
      use-mtu: false
    mtu: 1400
