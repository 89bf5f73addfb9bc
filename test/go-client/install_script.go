package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"os"

	"github.com/rancher/machine/libmachine/drivers"
	"github.com/rancher/machine/libmachine/host"
	"gopkg.in/yaml.v3"
)

const scriptPathInGuest = "/usr/local/custom_script/install.sh"

type cloudConfig struct {
	Hostname   string         `yaml:"hostname"`
	WriteFiles []any          `yaml:"write_files"`
	RunCmd     []any          `yaml:"runcmd"`
	Others     map[string]any `yaml:",inline"`
}

// addInstallScript points the driver's user-data flag at a temporary cloud-config, as Rancher does:
// the user's own, if any, plus the script and a host name. It returns that file's path.
func addInstallScript(machine *host.Host, values map[string]any) (string, error) {
	userDataFlag := drivers.DriverUserdataFlag(machine.Driver)
	if userDataFlag == "" {
		return "", errors.New("the driver declares no user-data flag")
	}
	config, err := readCloudConfig(values[userDataFlag].(string))
	if err != nil {
		return "", err
	}
	script, err := compressedFile(*installScript)
	if err != nil {
		return "", err
	}
	config.Hostname = cmp.Or(config.Hostname, *hostname, machine.Name)
	config.RunCmd = append(config.RunCmd, "sh "+scriptPathInGuest)
	config.WriteFiles = append(config.WriteFiles, map[string]string{
		"path": scriptPathInGuest, "permissions": "0644", "encoding": "gzip+b64", "content": script,
	})

	file, err := os.CreateTemp("", "user-data")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString("#cloud-config\n")
	values[userDataFlag] = file.Name()
	machine.HostOptions = &host.Options{CustomInstallScript: *installScript, HostnameOverride: *hostname}
	return file.Name(), errors.Join(err, yaml.NewEncoder(file).Encode(config), file.Close())
}

func readCloudConfig(path string) (config cloudConfig, err error) {
	if path == "" {
		return config, nil
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(text, &config)
	}
	return config, err
}

func compressedFile(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err = writer.Write(content)
	err = errors.Join(err, writer.Close())
	return base64.StdEncoding.EncodeToString(compressed.Bytes()), err
}
