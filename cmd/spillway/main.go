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
	"github.com/spillway/spillway/internal/display/terminal"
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
	root := rootCommand()
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteC()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "spillway:", terminal.Text(err.Error()))
	if started {
		os.Exit(exitStatus(err))
	}
	if cmd.HasParent() {
		fmt.Fprintln(os.Stderr, "usage:", cmd.UseLine())
	}
	os.Exit(exitBadInput)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "spillway",
		Short:         "Run scientific jobs by a deadline, on the private cloud first",
		Example:       "  spillway run commands.txt\n  spillway plan job.yaml --deadline 2h\n  spillway example variable-stars",
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Jobs, with no service:", exampleCommand(), inspectCommand(), planCommand(), runCommand(),
		simulateCommand(), convertCommand(), exportCommand())
	section("Jobs on a service:", submitCommand(), statusCommand(), waitCommand(), logsCommand(), whyCommand(),
		cancelCommand(), retryCommand(), amendCommand(), fetchCommand(), releaseCommand(), eventsCommand(), dashboardCommand())
	section("The private cloud:", guestCommand(), wakeupCommand(), leaseCommand(), overbookCommand())
	section("Setting up and operating:", initCommand(), doctorCommand(), purgeCommand(), serveCommand(),
		backupCommand(), tokenCommand(), auditCommand())
	root.AddCommand(workerCommand(), versionCommand())
	return root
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
