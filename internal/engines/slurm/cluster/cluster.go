// Package cluster talks to Slurm through its commands, and is the only package that knows what they
// take and print. It works with Slurm 22.05 and later.
package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const commandTimeout = time.Minute

// ErrBusy is wrapped by the errors after which the same command may work later. It may also have worked.
var ErrBusy = errors.New("no answer from Slurm for now")

// passing are the phrases by which Slurm's commands tell of such an error.
var passing = []string{
	"unable to contact", "timed out", "zero bytes", "temporarily", "connection refused", "connection reset",
	"communication", "standby mode", "rate limit", "maxsubmit",
}

// A Cluster is the one that a slurm.conf describes. Its methods are safe for concurrent use.
type Cluster struct {
	conf  string
	queue census[Job]
	nodes census[Node]
}

// New returns the cluster of a slurm.conf or, given "", the one that Slurm's commands find by
// themselves. With onlyOwn, its queue leaves out other accounts' jobs.
func New(conf string, onlyOwn bool) *Cluster {
	c := &Cluster{conf: cmp.Or(conf, os.Getenv("SLURM_CONF"))}
	c.queue.take = func(ctx context.Context) ([]Job, error) { return c.readQueue(ctx, onlyOwn) }
	c.nodes.take = c.readNodes
	return c
}

// Conf returns the path of its slurm.conf.
func (c *Cluster) Conf() string { return cmp.Or(c.conf, "/etc/slurm/slurm.conf") }

// command leaves out the variables with which a user changes what Slurm's commands do and print.
func (c *Cluster) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	for _, variable := range []string{"LD_LIBRARY_PATH", "SLURM_CONF_SERVER"} {
		if value, set := os.LookupEnv(variable); set {
			cmd.Env = append(cmd.Env, variable+"="+value)
		}
	}
	if cmd.Env = append(cmd.Env, "SLURM_TIME_FORMAT=%s"); c.conf != "" {
		cmd.Env = append(cmd.Env, "SLURM_CONF="+c.conf)
	}
	return cmd
}

func (c *Cluster) run(ctx context.Context, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	return output(ctx, c.command(ctx, name, args...))
}

func output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err == nil {
		return string(out), nil
	}
	name := cmd.Args[0]
	words := strings.Join(strings.Fields(strings.ReplaceAll(stderr.String(), name+": error:", "")), " ")
	err = fmt.Errorf("%s: %s", name, cmp.Or(words, strings.TrimSpace(string(out)), err.Error()))
	if ctx.Err() != nil || slices.ContainsFunc(passing, func(phrase string) bool { return strings.Contains(strings.ToLower(words), phrase) }) {
		return "", fmt.Errorf("%w: %w", ErrBusy, err)
	}
	return "", err
}

// A column is a field of squeue or sinfo, and how to read it.
type column[T any] struct {
	field string
	read  func(row *T, text string)
}

// table runs squeue or sinfo. Each field ends with a mark that was made up for this call, since
// a job's name may have any text in it, even what looks like other jobs.
func table[T any](ctx context.Context, c *Cluster, columns []column[T], name string, args ...string) ([]T, error) {
	mark := "|" + rand.Text()[:8]
	var format []string
	for _, col := range columns {
		format = append(format, col.field+":0"+mark)
	}
	out, err := c.run(ctx, name, append(args, "--all", "--noheader", "--Format="+strings.Join(format, ","))...)
	if err != nil {
		return nil, err
	}
	return parseTable(out, mark, columns)
}

func parseTable[T any](out, mark string, columns []column[T]) ([]T, error) {
	fields := strings.Count(out, mark)
	if fields%len(columns) != 0 || fields == 0 && strings.TrimSpace(out) != "" {
		return nil, fmt.Errorf("this Slurm prints a table that Spillway cannot read: %.200q", out)
	}
	rows := make([]T, fields/len(columns))
	for i := range fields {
		var text string
		text, out, _ = strings.Cut(out, mark)
		if text = strings.TrimSpace(text); text != "" && text != "(null)" && !strings.EqualFold(text, "N/A") {
			columns[i%len(columns)].read(&rows[i/len(columns)], text)
		}
	}
	return rows, nil
}

// Settings returns what slurmctld runs with, by the names of slurm.conf. Its version is SLURM_VERSION.
func (c *Cluster) Settings(ctx context.Context) (map[string]string, error) {
	out, err := c.run(ctx, "scontrol", "show", "config")
	settings := map[string]string{}
	for line := range strings.Lines(out) {
		if name, value, ok := strings.Cut(line, "="); ok {
			settings[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return settings, err
}
