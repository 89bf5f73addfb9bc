apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata:
  name: demo
  namespace: fleet-default
spec:
  cloudCredentialSecretName: cattle-global-data:cc-pve
  # Replace it with a version that your Rancher offers.
  kubernetesVersion: RKE2_VERSION
  rkeConfig:
    machinePools:
      - name: control
        quantity: 3
        etcdRole: true
        controlPlaneRole: true
        machineConfigRef:
          kind: PveConfig
          name: pve-medium
      - name: worker
        quantity: 2
        workerRole: true
        machineConfigRef:
          kind: PveConfig
          name: pve-medium
