package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/rancher/machine/libmachine"
	"github.com/rancher/machine/libmachine/drivers"
	rpcdriver "github.com/rancher/machine/libmachine/drivers/rpc"
	"github.com/rancher/machine/libmachine/host"
	"github.com/rancher/machine/libmachine/mcnflag"
)

func create(client *libmachine.Client, name string, args []string) error {
	base, err := json.Marshal(drivers.BaseDriver{MachineName: name, StorePath: *store})
	if err != nil {
		return err
	}
	machine, err := client.NewHost("pve", base)
	if err != nil {
		return err
	}
	values, err := parseDriverFlags(machine.Driver.GetCreateFlags(), args)
	if err != nil {
		return err
	}
	if *installScript != "" {
		userData, err := addInstallScript(machine, values)
		if err != nil {
			return err
		}
		defer os.Remove(userData)
	} else {
		keepCertificatesIn(machine, filepath.Join(client.GetMachinesDir(), name))
	}
	if err := machine.Driver.SetConfigFromFlags(&rpcdriver.RPCFlags{Values: values}); err != nil {
		return err
	}

	if *docker || *installScript != "" {
		err = client.Create(machine)
	} else {
		machine.Driver = unprovisioned{machine.Driver.(*rpcdriver.RPCClientDriver)}
		err = untilReachable(machine, client.Create(machine))
	}
	if err != nil {
		return err
	}
	return client.Save(machine)
}

// unprovisioned goes by the driver name for which libmachine stops before installing Docker.
type unprovisioned struct{ *rpcdriver.RPCClientDriver }

func (unprovisioned) DriverName() string { return "ci-test" }

func keepCertificatesIn(machine *host.Host, directory string) {
	options := machine.AuthOptions()
	options.StorePath = directory
	options.ServerCertPath = filepath.Join(directory, "server.pem")
	options.ServerKeyPath = filepath.Join(directory, "server-key.pem")
}

// parseDriverFlags gives every declared flag its value from args, else from the environment. As in
// the real clients, a list is not read from the environment alone.
func parseDriverFlags(declared []mcnflag.Flag, args []string) (map[string]any, error) {
	values := map[string]any{}
	parser := flag.NewFlagSet("create", flag.ContinueOnError)
	for _, declaration := range declared {
		switch f := declaration.(type) {
		case *mcnflag.StringFlag:
			parser.String(f.Name, os.Getenv(f.EnvVar), f.Usage)
		case *mcnflag.BoolFlag:
			fromEnvironment, _ := strconv.ParseBool(os.Getenv(f.EnvVar))
			parser.Bool(f.Name, fromEnvironment, f.Usage)
		case *mcnflag.StringSliceFlag:
			values[f.Name] = f.Value
			parser.Func(f.Name, f.Usage, func(item string) error {
				values[f.Name] = append(values[f.Name].([]string), item)
				return nil
			})
		default:
			return nil, fmt.Errorf("the driver declares %s as a %T", f, f)
		}
	}
	if err := parser.Parse(args); err != nil {
		return nil, err
	}
	parser.VisitAll(func(f *flag.Flag) {
		if scalar, ok := f.Value.(flag.Getter); ok {
			values[f.Name] = scalar.Get()
		}
	})
	return values, nil
}
