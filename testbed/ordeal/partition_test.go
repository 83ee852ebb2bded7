//go:build ordeal && linux

package ordeal

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/testbed/lab"
)

const (
	cut  = "ip link set near down"
	mend = "ip link set near up"
	// farSide sends to the other end of the cable what its worker addresses to loopback.
	farSide = `
ip link set lo down
ip address flush dev lo
echo 1 > /proc/sys/net/ipv4/conf/far/route_localnet
ip address add 192.0.2.2/30 dev far
ip link set far up
ip route add 127.0.0.1 via 192.0.2.1`
)

// openApart returns a lab with a GatedJob under way, whose one worker is in another network
// namespace, at the far end of a cable. A local worker starts where its service is, so the service
// starts there, and then hands over to one here.
func openApart(t *testing.T) (l *lab.Lab, id string) {
	l, id = lab.New(t, lab.Pool(1, 4)), "1"
	far := exec.Command("sleep", "infinity")
	far.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	l.Must(far.Start())
	t.Cleanup(func() {
		_, _ = far.Process.Kill(), far.Wait()
		if l.Service != nil {
			l.Stop(syscall.SIGTERM)
		}
		expectNoProcess(l)
	})
	enter := []string{"nsenter", "--net", "--target", strconv.Itoa(far.Process.Pid)}
	there := func(script string) { shell(l, fmt.Sprintf("%s sh -ec '%s'", strings.Join(enter, " "), script)) }

	there("ip link set lo up")
	l.Launch(enter...)
	l.Write("job.yaml", lab.GatedJob)
	l.Await("the service", func() bool { return strings.Contains(l.Read("service.log"), "serving") })
	there("spillway submit " + l.Path("job.yaml") + " --state " + l.State)
	l.AwaitLines("began", 4)
	l.Stop(syscall.SIGUSR1)

	shell(l, fmt.Sprintf(`
ip link add near type veth peer name far netns %d
echo 1 > /proc/sys/net/ipv4/conf/near/route_localnet
ip address add 192.0.2.1/30 dev near
%s`, far.Process.Pid, mend))
	there(farSide)
	l.Start()
	l.Await("the worker to report", func() bool { job, _ := l.Job(l.Ctx, id); return job.Tasks.Running == 4 })
	return l, id
}

func TestAPartitionThatHealsRepeatsNothing(t *testing.T) {
	if !isolated(t) {
		return
	}
	span := 35 * time.Second // both ends give up the connection, and the worker is not yet given up
	if testing.Short() {
		span = 2 * time.Second
	}
	l, id := openApart(t)
	shell(l, cut)
	l.Write("go", "")
	l.AwaitLines("ended", 4)
	time.Sleep(span)
	if job, err := l.Job(l.Ctx, id); err != nil || job.Tasks.Done > 0 {
		t.Errorf("results have crossed the partition: %+v, %v", job, err)
	}
	shell(l, mend)
	l.FinishGated(id)
	l.ExpectOnce("began", 4)
}

func TestAPartitionThatLastsMovesTheTasks(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a minute and a half to give up a worker")
	}
	if !isolated(t) {
		return
	}
	l, id := openApart(t)
	shell(l, cut)
	if l.AwaitLines("began", 5); !lab.HasGone(l.PID("workers")) {
		t.Error("a task began again while its first worker lived")
	}
	if l.FinishGated(id); len(l.Lines("began")) != 8 {
		t.Errorf("the tasks began as %q", l.Lines("began"))
	}
	l.ExpectOnce("ended", 4)
}
