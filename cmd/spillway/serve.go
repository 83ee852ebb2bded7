package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/service/daemon"
)

type serveFlags struct {
	jobFlags
	state  serviceState
	listen string
}

// serviceState is the value of --state for the commands that open a service's state directory.
type serviceState string

func (f *serviceState) add(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(f), "state", "", "the service's state `directory` (default: $SPILLWAY_STATE, else ~/.local/state/spillway)")
}

func (f *serviceState) dir() (string, error) {
	if *f != "" {
		return string(*f), nil
	}
	return client.StateDir()
}

func serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service, for many jobs and users",
		Long: "Run the service. With no configuration it listens on loopback and runs tasks on this machine.\n\n" +
			"SIGTERM or Ctrl-C stops all tasks and releases every VM; unfinished jobs go on at the next start.\n" +
			"SIGUSR1 ends the service alone, for an upgrade: workers carry on, and the next one takes them back.",
		Example: "  spillway serve\n  spillway serve -c spillway.yaml --state /var/lib/spillway --listen :7077",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.serve(cmd) },
	}
	f.state.add(cmd)
	f.addSlots(cmd)
	addConfigHere(cmd, &f.config)
	cmd.Flags().BoolVar(&f.json, "json", false, "write the log as JSON")
	cmd.Flags().Func("listen", "the `address` to serve on, with TLS unless it is loopback (default: a port of 127.0.0.1)", func(text string) (err error) {
		f.listen, err = config.ParseListen(text)
		return err
	})
	return cmd
}

func (f *serveFlags) serve(cmd *cobra.Command) error {
	ctx := untilHandOver(cmd.Context()) // first, since asking the clouds may take long and the signal would be lost
	cfg, err := loadConfig(cmd, f.config, asServed)
	if err != nil {
		return err
	}
	if err := cfg.LimitSlots(f.slots); err != nil {
		return err
	}
	state, err := f.state.dir()
	if err != nil {
		return err
	}
	var log slog.Handler = slog.NewTextHandler(cmd.ErrOrStderr(), nil)
	if f.json {
		log = slog.NewJSONHandler(cmd.ErrOrStderr(), nil)
	}
	collectSooner(whileRunning)
	ctx, release := interruptible(ctx)
	defer release()
	return daemon.Run(ctx, daemon.Options{Config: cfg, State: state, Listen: f.listen, Log: slog.New(log)})
}

// asServed gives a private cloud's types all of the quota, since its steward knows from one survey
// to the next how much is free or can be won.
func asServed(cmd *cobra.Command, cfg *config.Config) error {
	if private := cfg.PrivateCloud; private != nil {
		cfg.Backends[private.Steward.Pool].OpenStack.WholeQuota = true
	}
	return asAsked(cmd, cfg)
}

func untilHandOver(ctx context.Context) context.Context {
	ctx, end := context.WithCancelCause(ctx)
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGUSR1)
	go func() {
		<-asked
		end(daemon.ErrHandOver)
	}()
	return ctx
}
