package autoscaler_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/policy"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/jobs/formats"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

var update = flag.Bool("update", false, "rewrite the scenarios' transcripts")

// TestScenarios plays each file in testdata. A line is "SECONDS VERB ARGUMENTS", and the indented
// lines after it are what the Scaler did up to and about it. Plans, ticks and stops are prompt.
func TestScenarios(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive := must(txtar.ParseFile(path))
			got := newStage(t, archive).play(string(archive.Comment))
			if *update {
				archive.Comment = []byte(got)
				check(os.WriteFile(path, txtar.Format(archive), 0o644))
			}
			if diff := cmp.Diff(string(archive.Comment), got); diff != "" {
				t.Errorf("transcript (-want +got):\n%s", diff)
			}
		})
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

type stage struct {
	dir     string
	cloud   *providers.Cloud
	scaler  *autoscaler.Scaler
	now     float64
	submits []autoscaler.Submit
	running map[string]autoscaler.RunTask // by task id: its last attempt
	vms     []autoscaler.Survivor         // vm1 is the first
	spent   map[plan.JobID]float64
	charged map[plan.VMID]float64 // which begins before a VM is started
	out     strings.Builder
}

func newStage(t *testing.T, archive *txtar.Archive) *stage {
	s := &stage{dir: t.TempDir(), running: map[string]autoscaler.RunTask{}, spent: map[plan.JobID]float64{}, charged: map[plan.VMID]float64{}}
	check(txtar.Write(archive, s.dir))
	s.cloud = &must(config.Load(filepath.Join(s.dir, "spillway.yaml"))).Cloud
	s.scaler = autoscaler.New(s.cloud)
	return s
}

func (s *stage) play(script string) string {
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, "  ") {
			continue
		}
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			s.out.WriteString(line)
			continue
		}
		s.out.WriteString(line)
		at := must(strconv.ParseFloat(words[0], 64))
		for words[1] != "restart" && s.scaler.NextWake() < at {
			s.now = s.scaler.NextWake()
			s.step(autoscaler.Tick{})
		}
		s.now = at
		s.obey(words[1], words[2:])
	}
	return s.out.String()
}

func (s *stage) obey(verb string, args []string) {
	switch verb {
	case "submit":
		s.submit(args[0], args[1:])
	case "join":
		s.step(autoscaler.VMJoined{VM: s.vm(args[0])})
	case "lose":
		s.step(autoscaler.VMLost{VM: s.vm(args[0]), Cause: autoscaler.Loss(strings.Join(args[1:], " "))})
	case "end", "fail":
		ended := autoscaler.TaskEnded{Attempt: s.running[args[0]].Attempt, Failed: verb == "fail"}
		if ended.Failed {
			ended.ExitCode = must(strconv.Atoi(args[1]))
		}
		s.step(ended)
	case "staged":
		s.scaler.Staged = true
	case "move":
		s.step(autoscaler.Egress{Attempt: s.running[args[0]].Attempt, Cost: must(strconv.ParseFloat(args[1], 64)), Cargo: autoscaler.Cargo(strings.Join(args[2:], " "))})
	case "budget":
		goal := s.submits[0].Goal
		goal.Budget = must(strconv.ParseFloat(args[0], 64))
		s.step(autoscaler.Amend{Goal: goal})
	case "deadline":
		goal := s.submits[0].Goal
		goal.Deadline = must(strconv.ParseFloat(args[0], 64))
		s.step(autoscaler.Amend{Goal: goal})
	case "measure":
		s.cloud = &must(config.Load(filepath.Join(s.dir, args[0]))).Cloud
		s.step(autoscaler.Recalibrate{Cloud: s.cloud})
	case "why":
		s.why(args)
	case "restart":
		s.restart(args)
	case "shutdown":
		s.step(autoscaler.Shutdown{})
	case "wait":
	default:
		panic("unknown verb " + verb)
	}
}

func (s *stage) submit(file string, options []string) {
	job := must(formats.Read(filepath.Join(s.dir, file), ""))
	e := autoscaler.Submit{Job: plan.JobID(len(s.submits)), Graph: must(workflow.Build(job)), Goal: job.Terms.Goal(time.Time{}, s.now)}
	for _, option := range options {
		switch option {
		case "trusted":
			e.TrustEstimates = true
		case "anyway":
			e.BestEffort = true
		default:
			e.Owner = option
		}
	}
	s.submits = append(s.submits, e)
	s.step(e)
}

// restart hands a new Scaler what a controller would have stored of the first job. Its argument
// is the seconds by which the wall clock has been set back.
func (s *stage) restart(args []string) {
	job, restore := s.submits[0], autoscaler.Restore{}
	job.Age, job.Spent = s.now, s.spent[0]
	if len(args) > 0 {
		job.Age -= must(strconv.ParseFloat(args[0], 64))
	}
	for _, vm := range s.scaler.VMs() {
		survivor := s.vms[s.number(vm.ID)-1]
		survivor.Charged = s.charged[vm.ID]
		restore.VMs = append(restore.VMs, survivor)
	}
	for n := range workflow.Node(job.Graph.Tasks()) {
		if task := s.scaler.Task(0, n); task.State == plan.Done {
			if job.Done = append(job.Done, n); job.Graph.Spec(n).AbortOn != nil {
				job.AbortedBy = &n
			}
		} else if task.State == plan.Running {
			vm := &restore.VMs[s.number(task.VM)-1]
			vm.Running = append(vm.Running, autoscaler.Resumed{Attempt: s.running[job.Graph.ID(n)].Attempt, Start: task.Start})
		}
	}
	restore.Jobs, s.scaler = []autoscaler.Submit{job}, autoscaler.New(s.cloud)
	s.step(restore)
}

func (s *stage) why(tasks []string) {
	s.step(autoscaler.Tick{})
	if len(tasks) == 0 {
		s.say("%s", strings.Join(s.scaler.WhyJob(0), " "))
	}
	for n := range workflow.Node(s.submits[0].Graph.Tasks()) {
		if id := s.submits[0].Graph.ID(n); strings.Contains(" "+strings.Join(tasks, " ")+" ", " "+id+" ") {
			s.say("%s: %s", id, s.scaler.WhyTask(0, n))
		}
	}
}

func (s *stage) vm(name string) plan.VMID {
	return s.vms[must(strconv.Atoi(strings.TrimPrefix(name, "vm")))-1].VM
}

func (s *stage) number(id plan.VMID) int {
	for i, vm := range s.vms {
		if vm.VM == id {
			return i + 1
		}
	}
	return 0
}

func (s *stage) say(format string, args ...any) {
	fmt.Fprintf(&s.out, "  %5.0f  %s\n", s.now, fmt.Sprintf(format, args...))
}

func (s *stage) step(e autoscaler.Event) {
	var answers []autoscaler.Event
	for _, action := range s.scaler.Step(s.now, e) {
		switch a := action.(type) {
		case autoscaler.MakePlan:
			answers = append(answers, autoscaler.Planned{Plan: policy.Plan(a.Snapshot)})
		case autoscaler.StopVM:
			answers = append(answers, autoscaler.VMStopped{VM: a.VM})
		}
		s.note(action)
	}
	for _, answer := range answers {
		s.step(answer)
	}
}

func (s *stage) note(action autoscaler.Action) {
	id := func(a autoscaler.Attempt) string { return s.submits[a.Job].Graph.ID(a.Task) }
	name := func(job plan.JobID) string { return s.submits[job].Graph.Job().Name }
	switch a := action.(type) {
	case autoscaler.StartVM:
		vm := autoscaler.Survivor{VM: a.VM, Offer: a.Offer.Index, Requested: s.now}
		s.vms = append(s.vms, vm)
		s.say("start vm%d (%s %s): %s", len(s.vms), a.Offer.Pool.Name, a.Offer.Type.Name, a.Why)
	case autoscaler.StopVM:
		s.say("stop vm%d for %.2f: %s", s.number(a.VM), a.Cost, a.Why)
	case autoscaler.RunTask:
		s.running[id(a.Attempt)] = a
		s.say("run %s #%d on vm%d", id(a.Attempt), a.Number, s.number(a.VM))
	case autoscaler.KillTask:
		s.say("kill %s", id(a.Attempt))
	case autoscaler.Charged:
		s.spent[a.Job], s.charged[a.VM] = a.Total, a.OfVM
	case autoscaler.EgressDecided:
		if a.Refused != nil {
			s.say("refused: %v", a.Refused)
		} else {
			s.say("paid: %.2f is on record", s.spent[0])
		}
	case autoscaler.Refused:
		s.say("%s refused: %v", name(a.Job), a.Refusal)
	case autoscaler.JobEnded:
		status := s.scaler.Job(a.Job)
		s.say("%s %s: %d done, %d failed, %d skipped, %.2f spent", name(a.Job), status.State, status.Done, status.Failed, status.Skipped, status.Spent)
	}
}
