package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spillway/spillway/internal/engines/protocol"
	"github.com/spillway/spillway/internal/worker"
)

// AskEvery is how long an agent waits for news of its funding, and before it repeats a call that failed.
const AskEvery = 2 * time.Second

// callTimeout is well within the shortest self-destruct delay, which the agent may have to postpone.
const callTimeout = 5 * time.Second

type agent struct {
	pass   *protocol.Pass
	funded time.Time // until when the jobs that were let onto the node are paid for
}

// Serve makes this VM a node. It joins as a worker does, which keeps the self-destruct off and
// passes on the cloud's notices, but its tasks come through slurmd. It starts the daemons as root,
// and then becomes the given user. It returns when the VM is of no more use.
func Serve(ctx context.Context, config worker.Config, user string) error {
	a := &agent{pass: protocol.NewPass(config.Join)}
	heard, joined := config.Heard, make(chan struct{})
	noteJoined := sync.OnceFunc(func() { close(joined) })
	config.Credential, config.Heard = a.pass.Credential, func() { noteJoined(); heard() }
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	dismissed := make(chan error, 1)
	go func() { dismissed <- worker.Run(ctx, config) }()
	select {
	case err := <-dismissed:
		return err
	case <-joined:
	}
	ended, err := a.start(ctx, user)
	if err == nil {
		err = a.stay(ctx, ended, dismissed, heard)
	}
	_ = a.call(ctx, FailurePath, err.Error(), new(bool)) // the console has it too
	return err
}

func (a *agent) start(ctx context.Context, user string) (ended <-chan error, err error) {
	const tries = 5
	var kit Kit
	for try := 1; ; try++ {
		if err = a.call(ctx, KitPath, true, &kit); err == nil {
			break
		} else if try == tries {
			return nil, fmt.Errorf("fetching Slurm's settings: %w", err)
		}
		time.Sleep(AskEvery)
	}
	defer clear(kit.MungeKey)
	if ended, err = startDaemons(&kit); err != nil {
		return nil, err
	}
	return ended, worker.Become(user)
}

// stay keeps the VM on while a job that has been paid for runs, even with no controller.
func (a *agent) stay(ctx context.Context, ended, dismissed <-chan error, postpone func()) error {
	var leave error
	for {
		busy := time.Now().Before(a.funded) && jobRuns()
		if busy {
			postpone()
		} else if leave != nil {
			return leave
		}
		var left, pause time.Duration
		if a.call(ctx, FundingPath, busy, &left) != nil {
			pause = AskEvery
		} else if left > time.Until(a.funded) {
			a.funded = time.Now().Add(left)
		}
		select {
		case err := <-ended:
			return err
		case err := <-dismissed:
			leave = errors.Join(errors.New("the node is no longer wanted"), err)
		case <-time.After(pause):
		}
	}
}

// jobRuns looks for the process that slurmd starts for each job, so it needs no word from slurmctld.
func jobRuns() bool {
	processes, _ := filepath.Glob("/proc/[0-9]*/cmdline") // only a malformed pattern fails
	for _, path := range processes {
		if title, _ := os.ReadFile(path); bytes.HasPrefix(title, []byte("slurmstepd: [")) {
			return true
		}
	}
	return false
}

func (a *agent) call(ctx context.Context, path string, question, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	url := "http" + strings.TrimSuffix(strings.TrimPrefix(a.pass.URL, "ws"), protocol.Path) + path
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+a.pass.Credential)
	response, err := a.pass.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New("the controller answered " + response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
