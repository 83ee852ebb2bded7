package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spillway/spillway/jobs"
)

// An Account is one that the cluster's machines share.
type Account struct {
	Name, Home string
	UID, GID   uint32
}

// ErrNoAccount is the answer of LookUp for a name that nobody has.
var ErrNoAccount = errors.New("no such account")

// LookUp finds an account by its name or number. It asks getent, since a static program cannot ask
// the directory in which a site keeps its accounts.
func LookUp(ctx context.Context, name string) (Account, error) {
	out, err := exec.CommandContext(ctx, "getent", "passwd", "--", name).Output()
	const notFound, fieldCount = 2, 7
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == notFound {
		return Account{}, ErrNoAccount
	}
	fields := strings.Split(string(out), ":")
	if err != nil || len(fields) != fieldCount {
		return Account{}, errors.Join(fmt.Errorf("could not look up the account %s", name), err)
	}
	return Account{Name: fields[0], Home: fields[5], UID: uint32(number(fields[2])), GID: uint32(number(fields[3]))}, nil
}

// An Array is some jobs that run one script, each on one node.
type Array struct {
	Name        string
	Size        int
	Script      string
	Account     Account
	Partition   string
	Reservation string
	Need        jobs.Resources // with no memory, the cluster's default
	Limit       time.Duration  // zero is none
	// Inherit gives the jobs this process's environment, as sbatch usually does.
	Inherit bool
	Options []string
}

// Submit queues an array as its account, and returns the Number of its jobs, or "" if sbatch does not say.
func (c *Cluster) Submit(ctx context.Context, a *Array) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := c.command(ctx, "sbatch", a.arguments()...)
	cmd.Stdin = strings.NewReader(a.Script)
	cmd.Env = append(a.environment(), slices.DeleteFunc(cmd.Env, func(entry string) bool { return strings.HasPrefix(entry, "SLURM_TIME") })...)
	if int(a.Account.UID) != os.Geteuid() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: a.Account.UID, Gid: a.Account.GID}}
	}
	out, err := output(ctx, cmd)
	return parseSubmitted(out), err
}

// arguments puts the operator's options first, since of two alike the later counts.
func (a *Array) arguments() []string {
	limit := "UNLIMITED"
	if a.Limit > 0 {
		limit = strconv.Itoa(int(math.Ceil(a.Limit.Minutes())))
	}
	args := append(slices.Clip(a.Options),
		"--parsable", "--no-requeue", "--nodes=1", "--ntasks=1", "--chdir=/", "--output="+os.DevNull, "--export=ALL",
		"--job-name="+a.Name, "--partition="+a.Partition, "--time="+limit,
		fmt.Sprintf("--array=0-%d", a.Size-1), fmt.Sprintf("--cpus-per-task=%d", a.Need.CPUs))
	if a.Need.Memory > 0 {
		const mebibyte = 1 << 20
		args = append(args, fmt.Sprintf("--mem=%dM", (a.Need.Memory+mebibyte-1)/mebibyte))
	}
	if a.Need.GPUs > 0 {
		args = append(args, fmt.Sprintf("--gres=gpu:%d", a.Need.GPUs))
	}
	if a.Reservation != "" {
		args = append(args, "--reservation="+a.Reservation)
	}
	return args
}

func (a *Array) environment() []string {
	if !a.Inherit {
		return []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + a.Account.Home, "USER=" + a.Account.Name, "LOGNAME=" + a.Account.Name}
	}
	// Spillway may itself be running in a job, whose variables would be taken for options.
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "SLURM_") })
}
