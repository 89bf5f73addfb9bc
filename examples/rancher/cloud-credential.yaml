# Replace the words in capitals. Rancher hands these fields to the driver as PVE_* variables.
apiVersion: v1
kind: Secret
metadata:
  name: cc-pve
  namespace: cattle-global-data
  annotations:
    field.cattle.io/name: pve
    provisioning.cattle.io/driver: pve
type: Opaque
stringData:
  pvecredentialConfig-url: PROXMOX_URL
  pvecredentialConfig-tokenId: TOKEN_ID
  pvecredentialConfig-tokenSecret: TOKEN_SECRET
  # "pve-provision doctor" shows it. Leave it out if the certificate is signed by a public CA.
  pvecredentialConfig-tlsFingerprint: FINGERPRINT
