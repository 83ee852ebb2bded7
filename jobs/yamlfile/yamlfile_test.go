package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/yamlfile"
)

func Example() {
	root, _ := yamlfile.Parse(&source.File{Path: "a.yaml", Text: []byte("Name: 007\ncpu: 2\n")})
	var name string
	var cpus int
	err := yamlfile.Fields{
		"name": yamlfile.Set(&name, yamlfile.Verbatim),
		"cpus": yamlfile.Set(&cpus, yamlfile.AtLeast(1)),
	}.Decode(root, "a type")
	fmt.Println(name)
	fmt.Println(err)
	// Output:
	// 007
	// a.yaml:2: unknown key "cpu" in a type; did you mean "cpus"?
}

// outline writes each scalar with its line.
func outline(n yamlfile.Node) string {
	var parts []string
	switch {
	case n.IsMap():
		for key, value := range n.Pairs() {
			parts = append(parts, key.String()+"="+outline(value))
		}
	case n.IsList():
		for _, item := range n.Items() {
			parts = append(parts, outline(item))
		}
	default:
		return fmt.Sprintf("%s@%d", n, n.At().Line)
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func TestParse(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	deep := strings.Repeat("[", 60) + "%s" + strings.Repeat("]", 60)
	for _, c := range []struct{ name, text, want string }{
		{"a.yaml", "a: [007, 1.10, no]\r\n\r\nb: 0x10\r\n", "(a=(007@1 1.10@1 no@1) b=0x10@3)"},
		{"a.yaml", "---\na: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}\n---\n", "(a=(p=1@2 q=2@2) b=(q=3@3 p=1@2))"},
		{"a.yaml", "{a: test ! b}", "(a=test ! b@1)"},
		{"a.json", "{\n\t\"a\": [1.10,\n\t\"\\ud83d\\ude00\\/\", null]}", "(a=(1.10@2 😀/@3 @3))"},
		{"a.json", "{\n\"a\": 1,\n\"b\": x}", "a.json:3: not valid JSON"},
		{"a.json", "{} {}", "more after the end"},
		{"a.json", `{"a":` + fmt.Sprintf(deep, fmt.Sprintf(deep, "1")) + "}", "limit of 100 levels"},
		{"a.yaml", fmt.Sprintf(deep, fmt.Sprintf(deep, "1")), "limit of 100 levels"},
		{"a.yaml", fmt.Sprintf("a: &x "+deep+"\nb: "+deep, "1", "*x"), "a.yaml:2: nested deeper"},
		{"a.yaml", laughs, "aliases expand to more than the limit"},
		{"a.yaml", strings.Repeat(",", yamlfile.MaxValues+1), "limit of 25000000"},
		{"a.yaml", "a: &x [*x]", "inside its own anchor"},
		{"a.yaml", "a: 1\n---\nb: 2", "a.yaml:3: a second document"},
		{"a.yaml", "é: 1\né: ! grep x log", "a.yaml:2: YAML would drop the !"},
		{"a.yaml", "a: 1\nb: caf\xe9", "a.yaml:2: the text is not UTF-8"},
		{"a.yaml", "a: 1\nb: [${x}]\n", "a.yaml:2: not valid YAML"},
		{"a.yaml", "a:\n\t- b\n", "a.yaml:2: not valid YAML"},
		{"a.yaml", "a: b: c\n", "a.yaml:1: not valid YAML"},
	} {
		root, err := yamlfile.Parse(&source.File{Path: c.name, Text: []byte(c.text)})
		got := fmt.Sprint(err)
		if err == nil {
			got = outline(root)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%.60q gives %q, want %q", c.text, got, c.want)
		}
	}
}
