package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/jobs/formats"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan    = regexp.MustCompile("`([^`]+)`")
	// A call ends where the shell's own syntax begins.
	spillwayCall = regexp.MustCompile(`(?m)^(?:sudo -u \w+ )?spillway ((?:\\\n|[^\n#|&>])*)`)
	shellWord    = regexp.MustCompile(`"([^"]*)"|([^\s\\]+)`)
	makeCall     = regexp.MustCompile(`(?m)^make ([a-z-]+)`)
	link         = regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
	fileComment  = regexp.MustCompile(`^# (\S+)\n`)
)

// A page is a Markdown file, parted into its fenced blocks and the rest.
type page struct {
	path, prose string
	blocks      []block
}

type block struct{ language, text string }

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p := page{path: path, prose: fencedBlock.ReplaceAllString(string(text), "")}
	for _, match := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
		p.blocks = append(p.blocks, block{match[1], match[2]})
	}
	return p
}

// readPages reads the manual, and the pages that match any further patterns.
func readPages(t *testing.T, patterns ...string) (pages []page) {
	t.Helper()
	for _, pattern := range append(patterns, "README.md", "docs/*.md") {
		paths, err := filepath.Glob("../../" + pattern)
		if err != nil || paths == nil {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		for _, path := range paths {
			pages = append(pages, readPage(t, path))
		}
	}
	return pages
}

func (p page) code(language string) (texts []string) {
	for _, b := range p.blocks {
		if b.language == language {
			texts = append(texts, b.text)
		}
	}
	return texts
}

func (p page) spans() (texts []string) {
	for _, match := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
		texts = append(texts, match[1])
	}
	return texts
}

func (p page) hasAnchor(anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(p.prose, -1), func(match []string) bool {
		return anchor == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
	})
}

func TestTheManualsCommandsParse(t *testing.T) {
	for _, p := range readPages(t) {
		for _, call := range spillwayCall.FindAllStringSubmatch(strings.Join(p.code("sh"), ""), -1) {
			if err := parseCall(call[1]); err != nil {
				t.Errorf("%s: %s: %v", p.path, call[0], err)
			}
		}
	}
}

// parseCall does all that the program would before it runs a command.
func parseCall(line string) error {
	var words []string
	for _, match := range shellWord.FindAllStringSubmatch(line, -1) {
		words = append(words, cmp.Or(match[1], match[2]))
	}
	cmd, rest, err := rootCommand().Find(words)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestTheManualsFilesLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file.yaml")
	for _, p := range readPages(t) {
		for _, text := range p.code("yaml") {
			err := os.WriteFile(path, []byte(text), 0o600)
			switch {
			case err != nil:
			case strings.Contains(text, "tasks:"):
				_, err = formats.Read(path, "")
			default:
				_, err = config.Load(path)
			}
			if err != nil {
				t.Errorf("%s: %v, in\n%s", p.path, err, text)
			}
		}
	}
}

func TestTheManualsMakeTargetsExist(t *testing.T) {
	makefile, err := os.ReadFile("../../Makefile")
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range readPages(t) {
		for _, call := range makeCall.FindAllStringSubmatch(strings.Join(append(p.code("sh"), p.spans()...), "\n"), -1) {
			if !strings.Contains(string(makefile), "\n"+call[1]+":") {
				t.Errorf("%s: there is no %s", p.path, call[0])
			}
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, p := range readPages(t, "*/README.md", "*/*/README.md") {
		for _, match := range link.FindAllStringSubmatch(p.prose, -1) {
			target := filepath.Join(filepath.Dir(p.path), cmp.Or(match[1], filepath.Base(p.path)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", p.path, err)
			} else if anchor := match[2]; anchor != "" && !readPage(t, target).hasAnchor(anchor) {
				t.Errorf("%s: %s has no #%s", p.path, target, anchor)
			}
		}
	}
}

// TestTheManualsFirstSteps saves each YAML block under the name in its first line, and runs each sh block.
func TestTheManualsFirstSteps(t *testing.T) {
	dir, printed := t.TempDir(), ""
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true"}
	for _, b := range readPage(t, "../../docs/first-steps.md").blocks {
		switch b.language {
		case "yaml":
			if err := os.WriteFile(filepath.Join(dir, fileComment.FindStringSubmatch(b.text)[1]), []byte(b.text), 0o600); err != nil {
				t.Fatal(err)
			}
		case "sh":
			shell := exec.CommandContext(t.Context(), "sh", "-ec", b.text)
			shell.Dir, shell.Env = dir, env
			out, err := shell.CombinedOutput()
			if printed = string(out); err != nil {
				t.Fatalf("%s%s%v", b.text, printed, err)
			}
		}
	}
	if want := "data/night1.txt 50.5\ndata/night2.txt 51\ndata/night3.txt 51.5\ndata/night4.txt 52\n"; !strings.HasSuffix(printed, want) {
		t.Errorf("the last step printed\n%s", printed)
	}
}
