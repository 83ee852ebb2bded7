package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spillway/spillway/internal/engines/protocol"
	"github.com/spillway/spillway/internal/worker"
	"github.com/spillway/spillway/providers"
)

// Work is the body of a batch job. It reads a Ticket, and is a worker until it is no longer wanted.
func Work(ctx context.Context, ticket io.Reader, sweeper []string) error {
	var t Ticket
	if err := json.NewDecoder(ticket).Decode(&t); err != nil {
		return fmt.Errorf("reading the job's ticket: %w", err)
	}
	index, err := strconv.Atoi(os.Getenv("SLURM_ARRAY_TASK_ID"))
	switch {
	case err != nil || index < 0 || index >= len(t.Credentials):
		return errors.New("this is not one of the jobs of the ticket's array")
	case os.Geteuid() == 0:
		return errors.New("tasks are never run as root")
	}
	// A proxy that the job has inherited is for its tasks. The controller is on the cluster's own network.
	environ := os.Environ()
	if err := os.Setenv("NO_PROXY", "*"); err != nil {
		return err
	}
	err = worker.Run(ctx, worker.Config{
		Join: providers.Join{URL: t.URL, Pin: t.Pin}, Credential: t.Credentials[index],
		Patience: t.Patience, Environ: environ, Sweeper: sweeper,
	})
	if errors.Is(err, protocol.ErrRefused) {
		return nil // which is how it is sent home
	}
	return err
}
