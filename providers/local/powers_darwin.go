package local

import "os/exec"

func startPowerless(worker *exec.Cmd) error { return worker.Start() }
