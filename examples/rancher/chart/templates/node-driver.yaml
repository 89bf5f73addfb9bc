# Written by "npm run generate".
apiVersion: management.cattle.io/v3
kind: NodeDriver
metadata:
  name: pve
  annotations:
    publicCredentialFields: url,tokenId,username,caCert,tlsFingerprint,insecureTls
    privateCredentialFields: tokenSecret,password,nodeSshKey
    optionalCredentialFields: tokenId,tokenSecret,username,password,caCert,tlsFingerprint,insecureTls,nodeSshKey
    passwordFields: tokenSecret,password,nodeSshKey
    nodedriver.cattle.io/file-to-field-aliases: networkConfig:networkConfig,cloudConfig:cloudConfig
spec:
  displayName: pve
  description: Machines on Proxmox VE
  url: {{ required "set url to where Rancher can download the driver" .Values.url | quote }}
  checksum: {{ required "set checksum to the SHA-256 of that file" .Values.checksum | quote }}
  whitelistDomains:
    - {{ (urlParse .Values.url).hostname | quote }}
  active: true
  addCloudCredential: true
  builtin: false
