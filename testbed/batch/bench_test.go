//go:build engines && linux

package batch

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkThroughput alternates Spillway and a plain array, on the same two cores of a partition.
// Tasks whose timeouts differ cannot share a job, so "apart" shows Spillway with a job for each.
func BenchmarkThroughput(b *testing.B) {
	const few, many = 20, 2000
	s := newSite(b)
	s.write("spillway.yaml", "worker_listen: "+head+":0\npools:"+ownPool("busy", 2)+"\n    shared: true\n")
	apart := "tasks:\n"
	for i := range few {
		apart += fmt.Sprintf("  - {id: t%d, run: /bin/true, timeout: %dm}\n", i, i+1)
	}
	s.write("apart.yaml", apart)
	for name, tasks := range map[string]int{"few.yaml": few, "many.yaml": many} {
		s.write(name, fmt.Sprintf("tasks: [{id: t, each: {i: 1..%d}, run: /bin/true}]", tasks))
	}
	ways := []struct {
		name, line string
		tasks      int
		took       time.Duration
	}{
		{"sbatch", fmt.Sprintf(`sh -c 'id=$(sbatch --parsable -p busy -o /dev/null --array 1-%d --wrap /bin/true); while squeue -h -j $id | grep -q .; do sleep 0.2; done'`, few), few, 0},
		{"spillway-apart", "spillway run --fresh apart.yaml", few, 0},
		{"spillway-few", "spillway run --fresh few.yaml", few, 0},
		{"spillway-many", "spillway run --fresh many.yaml", many, 0},
	}
	for b.Loop() {
		for i := range ways {
			began, c := time.Now(), s.start(asAda+ways[i].line)
			<-c.ended
			ways[i].took += time.Since(began)
			c.expect(0)
		}
	}
	for _, way := range ways {
		b.ReportMetric(float64(b.N*way.tasks)/way.took.Seconds(), way.name+"-tasks/s")
	}
}
