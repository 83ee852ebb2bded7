package abstract

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/imported"
	"github.com/spillway/spillway/jobs/units"
)

var (
	unexpanded     = imported.Repair{Noun: "${VARIABLE}", Remedy: "in arguments or env left as text"}
	errUnsupported = errors.New("it is not supported")
)

// applyProfiles applies each list in turn, so that a later one overrides an earlier.
func (c *compiler) applyProfiles(t *jobs.Task, lists ...[]Profile) {
	clear(c.envIndex)
	for _, list := range lists {
		c.derived += len(list)
		for _, p := range list {
			if err := c.applyProfile(t, p); err != nil {
				c.obstacles.add(p.At, "the %s profile %q: %v", p.Namespace, p.Key, err)
			}
		}
	}
}

func (c *compiler) applyProfile(t *jobs.Task, p Profile) error {
	if strings.EqualFold(p.Namespace, "env") {
		return c.setEnv(t, p)
	}
	key, value := strings.ToLower(p.Namespace+"."+p.Key), strings.TrimSpace(p.Value)
	switch key {
	case "pegasus.cores", "condor.request_cpus":
		return setCount(&t.CPUs, value, 1)
	case "pegasus.gpus", "condor.request_gpus":
		return setCount(&t.GPUs, value, 0)
	case "pegasus.memory", "condor.request_memory", "globus.maxmemory":
		return setMemory(t, value)
	case "pegasus.runtime", "pegasus.job.runtime":
		return c.setRuntime(t, value)
	case "dagman.retry":
		return setCount(&t.Retries, value, 0)
	case "dagman.priority", "condor.priority":
		return setCount(&t.Priority, value, -1<<31)
	case "dagman.category":
		t.Group = strings.ToLower(value)
		return nil
	}
	if rest, found := strings.CutPrefix(key, "dagman."); found && strings.HasSuffix(rest, ".maxjobs") {
		return c.setLimit(strings.TrimSuffix(rest, ".maxjobs"), value)
	}
	if changesWhatRuns(key, strings.ToLower(value)) {
		return errUnsupported
	}
	return nil
}

// changesWhatRuns tells the profiles that may not be ignored from the many that only steer
// Pegasus's own planning, clustering, transfers and choice of site.
func changesWhatRuns(key, value string) bool {
	switch key {
	case "condor.universe":
		return !slices.Contains([]string{"vanilla", "local", "scheduler", "grid", "standard"}, value)
	case "globus.jobtype":
		return value != "single"
	case "pegasus.nodes", "globus.hostcount", "globus.count":
		return value != "1"
	case "dagman.post":
		return !slices.Contains([]string{"none", "pegasus-exitcode", "exitcode"}, value)
	case "dagman.pre", "dagman.abort-dag-on", "dagman.maxjobs", "dagman.vars",
		"pegasus.exitcode.failuremsg", "pegasus.exitcode.successmsg", "pegasus.checkpoint.time", "pegasus.checkpoint_time",
		"pegasus.gridstart.launcher", "pegasus.container.arguments", "pegasus.container.launcher",
		"pegasus.pegasus_lite_env_source",
		"hints.pfn", "hints.pfnhint", "selector.pfn",
		"condor.executable", "condor.arguments", "condor.environment", "condor.input", "condor.output", "condor.error",
		"condor.initialdir", "condor.remote_initialdir", "condor.transfer_input_files", "condor.transfer_output_remaps",
		"condor.docker_image", "condor.container_image", "condor.+singularityimage", "condor.on_exit_remove":
		return true
	}
	return false
}

func (c *compiler) setEnv(t *jobs.Task, p Profile) error {
	if p.Key == "" || strings.ContainsAny(p.Key, "=\x00") || strings.ContainsRune(p.Value, 0) {
		return errors.New("no environment can hold it")
	}
	c.noteVariable(p.Value)
	if i, set := c.envIndex[p.Key]; set {
		t.Env[i].Value = p.Value
		return nil
	}
	c.envIndex[p.Key] = len(t.Env)
	t.Env = append(t.Env, jobs.Var{Name: p.Key, Value: p.Value})
	return nil
}

// noteVariable warns of text that Pegasus would fill in from the planner's environment.
func (c *compiler) noteVariable(text string) {
	if strings.Contains(text, "${") {
		c.repairs.Count(unexpanded)
	}
}

func setCount[T int | int32](into *T, text string, lowest int64) error {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return errors.New("its value is not a whole number")
	}
	*into = T(max(n, lowest))
	return nil
}

// setMemory reads an amount as HTCondor does: in MiB, unless it has a unit, and always in powers of 1024.
func setMemory(t *jobs.Task, text string) error {
	number := strings.TrimRight(text, "kKmMgGtTiIbB")
	unit := strings.ToUpper(text[len(number):] + "M")[:1]
	bytes, err := units.ParseSize(number + unit + "iB")
	if err != nil {
		return errors.New("its value is not an amount of memory")
	}
	t.Memory = bytes
	return nil
}

func (c *compiler) setRuntime(t *jobs.Task, text string) error {
	seconds, err := ParseRuntime(text)
	if err != nil {
		return err
	}
	return c.repairs.SetRuntime(t, seconds)
}

// ParseRuntime reads a number of seconds, which may be negative, or a duration such as 1h30m.
func ParseRuntime(text string) (seconds float64, err error) {
	if seconds, err = strconv.ParseFloat(text, 64); err == nil {
		return seconds, nil
	}
	d, err := units.ParseDuration(text)
	return d.Seconds(), err
}

func (c *compiler) setLimit(category, text string) error {
	var limit int
	err := setCount(&limit, text, 0)
	if limit > 0 {
		put(&c.limits, category, limit)
	}
	return err
}
