// Package starter drafts a commented configuration from the credentials at hand.
package starter

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"text/template"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers/ec2"
	"github.com/spillway/spillway/providers/openstack"
)

//go:embed spillway.yaml.tmpl
var layout string

const lookTimeout = 30 * time.Second

// A Draft is what a configuration is written from. A cloud that cannot be used is nil.
type Draft struct {
	Machine   jobs.Resources
	OpenStack *OpenStack
	EC2       *EC2
	// Notes tell the user what was found of each cloud, and what is left to do.
	Notes []string
}

// OpenStack is a project that the credentials open.
type OpenStack struct {
	Cloud          string
	Image, Network Choice
}

// EC2 is a region that the credentials open.
type EC2 struct{ Region, Profile string }

// A Choice is the values that a key may have.
type Choice struct {
	Key   string
	Names []string
}

// Settled reports whether there is just one.
func (c Choice) Settled() bool { return len(c.Names) == 1 }

// Look tries the credentials of each cloud. It starts nothing.
func Look(ctx context.Context) *Draft {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	d := &Draft{Machine: config.MachineSize()}
	var private, public []string
	var looks sync.WaitGroup
	looks.Go(func() { private = noted("OpenStack")(d.lookForOpenStack(ctx)) })
	looks.Go(func() { public = noted("EC2")(d.lookForEC2(ctx)) })
	looks.Wait()
	d.Notes = slices.Concat(private, public)
	return d
}

func noted(cloud string) func([]string, error) []string {
	return func(notes []string, err error) []string {
		if err != nil {
			return []string{fmt.Sprintf("%s is left out: %v", cloud, err)}
		}
		return notes
	}
}

func (d *Draft) lookForOpenStack(ctx context.Context) ([]string, error) {
	connection, err := openstack.Connect(ctx, "", "")
	if err != nil {
		return nil, err
	}
	images, networks, err := connection.Choices(ctx)
	if err != nil {
		return nil, err
	}
	d.OpenStack = &OpenStack{os.Getenv("OS_CLOUD"), Choice{"image", images}, Choice{"network", networks}}
	notes := []string{"pool lab is the OpenStack project " + connection.Project.Name}
	for _, choice := range []Choice{d.OpenStack.Image, d.OpenStack.Network} {
		if !choice.Settled() {
			notes = append(notes, "choose its "+choice.Key+" in the file")
		}
	}
	return notes, nil
}

func (d *Draft) lookForEC2(ctx context.Context) ([]string, error) {
	provider, err := ec2.Open(ctx, ec2.Owner{Installation: "nobody", Pool: "aws"}, ec2.Settings{})
	if err == nil {
		_, err = provider.List(ctx)
	}
	if err != nil {
		return nil, err
	}
	d.EC2 = &EC2{Region: provider.Region()}
	// The SDK prefers keys in the environment to AWS_PROFILE, and a profile in the file to both.
	if os.Getenv("AWS_ACCESS_KEY_ID") == "" {
		d.EC2.Profile = os.Getenv("AWS_PROFILE")
	}
	return []string{"pool aws is EC2 in " + d.EC2.Region}, nil
}

// Write writes the configuration.
func (d *Draft) Write(w io.Writer) error {
	t, err := template.New("").Funcs(template.FuncMap{
		"quote": strconv.Quote,
		"mib":   func(bytes int64) int64 { return bytes >> 20 },
	}).Parse(layout)
	if err != nil {
		return err
	}
	return t.Execute(w, d)
}
