package main

import (
	"encoding/json"
	"strings"
	"testing"
)

// A task on a public VM sends a gigabyte to one on a private VM, which takes 20 s and costs 0.09.
// The public VM's hour costs 0.20.
const soundTrace = `{"cost": 0.29,
"vms": [
 {"id": "rented", "pool": "aws", "type": "large", "requested": 0, "released": 210},
 {"id": "own", "pool": "lab", "type": "slow", "requested": 1, "released": 400}],
"runs": [
 {"task": "t0", "vm": "rented", "start": 90, "end": 190, "outcome": "done"},
 {"task": "t1", "vm": "own", "start": 210, "end": 310, "outcome": "done"},
 {"task": "t2", "vm": "own", "start": 100, "end": 150, "outcome": "done"}]}`

func judgeText(t *testing.T, text string) error {
	t.Helper()
	w := link("three", []rawTask{
		{id: "a", runtime: 240, writes: map[string]float64{"file": 1e9}},
		{id: "b", runtime: 100, parents: []string{"a"}, reads: []string{"file"}},
		{id: "c", runtime: 50},
	})
	var parsed trace
	if err := json.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatal(err)
	}
	_, err := parsed.judge(Case{Actual: w, Cloud: &clouds[0]})
	return err
}

func TestBrokenSchedulesAreRejected(t *testing.T) {
	if err := judgeText(t, soundTrace); err != nil {
		t.Fatalf("the sound trace: %v", err)
	}
	const spare = `{"id": "spare", "pool": "lab", "type": "slow", "requested": 0, "released": 9},`
	for _, c := range []struct{ name, old, broken, want string }{
		{"too fast", `"end": 190`, `"end": 189`, "faster than its VM"},
		{"no boot", `"requested": 0`, `"requested": 1`, "before its VM has booted"},
		{"head start", `"requested": 1`, `"requested": -1`, "before its VM has booted"},
		{"released under a task", `"released": 400`, `"released": 309`, "is released before"},
		{"released under a transfer", `"released": 210`, `"released": 209`, "is released before"},
		{"no transfer", `"start": 210`, `"start": 209`, "before the files of t0 arrive"},
		{"shared core", `"end": 150`, `"end": 211`, "more tasks than it has cores"},
		{"too many private VMs", `"vms": [`, `"vms": [` + spare + spare, "more than 2 slow VMs"},
		{"egress unpaid", `0.29`, `0.20`, "the trace says $0.2000"},
		{"second hour unpaid", `"released": 210`, `"released": 3601`, "cost $0.4900"},
		{"type of another pool", `"pool": "aws"`, `"pool": "lab"`, "no type large"},
		{"unknown VM", `"vm": "rented"`, `"vm": "other"`, "unknown, or done twice"},
		{"done twice", `"task": "t2"`, `"task": "t1"`, "unknown, or done twice"},
		{"never done", `150, "outcome": "done"`, `150, "outcome": "lost"`, "1 tasks never finish"},
	} {
		err := judgeText(t, strings.Replace(soundTrace, c.old, c.broken, 1))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}
