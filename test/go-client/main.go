// Drives the docker-machine-driver-pve on PATH through Rancher's libmachine.
//
//	go-client -store DIR [-docker | -install-script FILE [-hostname NAME]] create NAME [--pve-FLAG VALUE]...
//	go-client -store DIR [-docker] start|restart NAME
//	go-client -store DIR inspect|stop|kill|rm NAME
//	go-client -store DIR ssh NAME COMMAND
//
// Results go to stdout; libmachine's log, with the plugin's own lines, goes to stderr.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rancher/machine/libmachine"
	"github.com/rancher/machine/libmachine/drivers"
	"github.com/rancher/machine/libmachine/host"
	"github.com/rancher/machine/libmachine/log"
	"github.com/rancher/machine/libmachine/mcnutils"
	"github.com/rancher/machine/libmachine/ssh"
	"github.com/rancher/machine/libmachine/state"
)

var (
	store         = flag.String("store", "", "directory of machines and certificates")
	docker        = flag.Bool("docker", false, "provision Docker on create, and wait for it on start and restart")
	installScript = flag.String("install-script", "", "script to deliver in the user data, as Rancher does")
	hostname      = flag.String("hostname", "", "host name to set beside the install script")
	debug         = flag.Bool("debug", false, "show libmachine's debug log and the plugin's stderr")
)

func main() {
	flag.Parse()
	if *store == "" || flag.NArg() < 2 {
		fmt.Fprintln(os.Stderr, "usage: go-client -store DIR [SWITCH]... COMMAND NAME [ARGUMENT]...")
		flag.PrintDefaults()
		os.Exit(2)
	}
	log.SetOutWriter(os.Stderr)
	log.SetDebug(*debug)
	ssh.SetDefaultClient(ssh.Native)

	client := libmachine.NewClient(*store, filepath.Join(*store, "certs"))
	// Like the real clients, a failing command leaves without closing the plugin.
	if err := run(client, flag.Arg(0), flag.Arg(1), flag.Args()[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	client.Close()
}

func run(client *libmachine.Client, command, name string, args []string) error {
	if command == "create" {
		return create(client, name, args)
	}
	machine, err := client.Load(name)
	if err != nil {
		return err
	}
	switch command {
	case "inspect":
		return inspect(machine)
	case "ssh":
		output, err := machine.RunSSHCommand(strings.Join(args, " "))
		fmt.Print(output)
		return err
	case "rm":
		if err := machine.Driver.Remove(); err != nil {
			return err
		}
		return client.Remove(name)
	}
	change, known := powerChanges(machine)[command]
	if !known {
		return fmt.Errorf("unknown command %q", command)
	}
	return errors.Join(change(), client.Save(machine))
}

func powerChanges(machine *host.Host) map[string]func() error {
	changes := map[string]func() error{
		"start":   machine.Start,
		"restart": machine.Restart,
		"stop":    machine.Stop,
		"kill":    machine.Kill,
	}
	if !*docker {
		changes["start"] = func() error { return untilReachable(machine, machine.Driver.Start()) }
		changes["restart"] = func() error { return untilReachable(machine, machine.Driver.Restart()) }
	}
	return changes
}

// untilReachable stands in for libmachine's wait for Docker, after a step that ended with stepError.
func untilReachable(machine *host.Host, stepError error) error {
	if stepError != nil {
		return stepError
	}
	if err := mcnutils.WaitFor(drivers.MachineInState(machine.Driver, state.Running)); err != nil {
		return err
	}
	return drivers.WaitForSSH(machine.Driver)
}

// inspect prints the machine's state, its saved record and, while it runs, where to reach it.
func inspect(machine *host.Host) error {
	current, err := machine.Driver.GetState()
	if err != nil {
		return err
	}
	report := map[string]any{"state": current.String(), "driver": machine.Driver}
	if current == state.Running {
		if report["ip"], err = machine.Driver.GetIP(); err != nil {
			return err
		}
		if report["url"], err = machine.URL(); err != nil {
			return err
		}
	}
	return json.NewEncoder(os.Stdout).Encode(report)
}
