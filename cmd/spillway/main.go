// Command spillway runs scientific jobs on a private cloud first, and rents from a public one
// only what their deadlines need.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/examples"
	"github.com/spillway/spillway/internal/terminal"
	"github.com/spillway/spillway/jobs"
)

// Exit statuses.
const (
	exitFailed     = 1
	exitBadInput   = 2
	exitCannotMeet = 3
)

// errCannotMeet is wrapped by errors about a deadline or budget that was not kept.
var errCannotMeet = errors.New("the job's terms were not met")

func main() {
	examples.RunIfCalled()
	started := false
	root := &cobra.Command{
		Use:              "spillway",
		Short:            "Run scientific jobs by a deadline, on the private cloud first",
		Version:          buildVersion(),
		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: func(*cobra.Command, []string) { started = true },
	}
	root.AddCommand(commands()...)
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "spillway:", terminal.Text(err.Error()))
		if !started {
			os.Exit(exitBadInput)
		}
		os.Exit(exitStatus(err))
	}
}

func commands() []*cobra.Command {
	return []*cobra.Command{
		exampleCommand(),
		initCommand(),
		doctorCommand(),
		purgeCommand(),
		inspectCommand(),
		runCommand(),
		exportCommand(),
		serveCommand(),
		backupCommand(),
		workerCommand(),
		planCommand(),
		simulateCommand(),
		overbookCommand(),
		convertCommand(),
		submitCommand(),
		statusCommand(),
		waitCommand(),
		logsCommand(),
		whyCommand(),
		cancelCommand(),
		retryCommand(),
		amendCommand(),
		fetchCommand(),
		eventsCommand(),
		dashboardCommand(),
		guestCommand(),
		wakeupCommand(),
		leaseCommand(),
		tokenCommand(),
		auditCommand(),
		versionCommand(),
	}
}

func exitStatus(err error) int {
	if _, bad := errors.AsType[*jobs.Error](err); bad {
		return exitBadInput
	}
	if _, refused := errors.AsType[*plan.Refusal](err); refused || errors.Is(err, errCannotMeet) {
		return exitCannotMeet
	}
	switch client.CodeOf(err) {
	case client.BadInput, client.NotFound, client.Conflict, client.TooLarge:
		return exitBadInput
	case client.CannotMeet:
		return exitCannotMeet
	default:
		return exitFailed
	}
}
