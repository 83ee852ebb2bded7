package replay

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs"
)

func read(t *testing.T, text string) (*Trace, error) {
	path := filepath.Join(t.TempDir(), "usage.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	want := &Trace{Step: 300, Steps: 4, Series: []Series{
		{"a", 0, []float32{0.25, 0.5, 0.5, 1}, []bool{false, false, true, false}},
		{"b", 1, []float32{0, 0.125}, []bool{false, false}},
	}}
	for name, text := range map[string]string{
		"clean":       "vm,t_seconds,cpu,mem,io\na,0,0.25,,\na,300,0.5,,\na,600,,0.3,\na,900,1.06,,\nb,300,0,,\nb,600,0.125,,\n",
		"spreadsheet": "\ufeffOur VMs\r\n\r\nCPU;VM;T_Seconds\r\n0,25;a;0\r\n50 %;a;300\r\n;;\r\nNA;a;600\r\n1;a;900\r\n0;b;300\r\n0,125;b;600\r\n",
		"a log": "vm\tt_seconds\tcpu\na\t1700000000\t.25\nb\t1700000301\t0\na\t1700000300\t.5\n# restarted\nvm\tt_seconds\tcpu\n" +
			"b\t1700000601\t.125\na\t1700000898\t1\n",
	} {
		if got, err := read(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	const header = "vm,t_seconds,cpu\n"
	for text, want := range map[string]string{
		"":                                   "expected a header with the columns vm, t_seconds and cpu",
		header + "a,0,0.1\nb,300,0.1\n":      "no VM has cpu figures for two different times",
		header + "a,0,busy\n":                `:2: cpu: "busy" is not a number`,
		header + "a,-300,0.1\n":              `:2: t_seconds: "-300" is negative`,
		header + "a,0,0,5\n":                 ":2: the header on line 1 has 3 columns, but this row has 4",
		"vm;t_seconds;cpu\na;1.200;0,5\n":    `:2: t_seconds: "1.200" is ambiguous`,
		header + ",0,0.5\n":                  ":2: vm is empty",
		header + "a,0,1\na,300,45\n":         ":3: cpu is a share of the VM's cores from 0 to 1, not 45",
		header + "a,0,0\na,1,0\na,9e18,0\n":  "more than the limit of 200000 steps",
		header + "a,0,0\na,1,0\nTotal,1,0\n": ":4: this looks like a spreadsheet's row of totals",
		header + "a,0,0\na,1,0\n" + sparse(): "more than the limit of 20 million samples",
	} {
		_, err := read(t, text)
		if _, bad := errors.AsType[*jobs.Error](err); !bad || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// sparse is a few rows whose gaps would fill the memory.
func sparse() string {
	var rows strings.Builder
	for i := range 200 {
		vm := strings.Repeat("v", i+1)
		rows.WriteString(vm + ",0,0\n" + vm + ",1,0\n" + vm + ",150000,0\n")
	}
	return rows.String()
}
