#cloud-config
package_update: true
packages:
  - nginx
write_files:
  - path: /var/www/html/index.html
    content: |
      <h1>Made by pve-provision</h1>
runcmd:
  - systemctl enable --now nginx
