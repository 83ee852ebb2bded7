// Package spot tells a worker that EC2 is about to take its spot VM back.
package spot

import (
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"github.com/spillway/spillway/providers/pause"
)

const (
	// Address is where an EC2 instance finds its metadata service.
	Address = "http://169.254.169.254"
	// Interval is how often AWS advises asking. A notice comes two minutes ahead, if at all.
	Interval = 5 * time.Second
)

// A Notice says what EC2 will do to this VM, and when.
type Notice struct {
	Action string    `json:"action"` // terminate, stop or hibernate
	Time   time.Time `json:"time"`
}

// Await asks the metadata service at address, through IMDSv2 only, until it has a notice or ctx
// ends. A failure is no notice. AWS_EC2_METADATA_DISABLED=true keeps it from all but loopback.
func Await(ctx context.Context, address string, every time.Duration) (Notice, error) {
	where, err := url.ParseRequestURI(address)
	if err != nil {
		return Notice{}, err
	}
	direct := &http.Client{Transport: &http.Transport{}} // a proxy would answer for another machine
	defer direct.CloseIdleConnections()
	options := imds.Options{Endpoint: address, EnableFallback: aws.FalseTernary, HTTPClient: direct}
	if host, err := netip.ParseAddr(where.Hostname()); err == nil && host.IsLoopback() {
		options.ClientEnableState = imds.ClientEnabled
	}
	client := imds.New(options)
	for {
		if notice, ok := ask(ctx, client); ok {
			return notice, nil
		}
		if !pause.For(ctx, every) {
			return Notice{}, ctx.Err()
		}
	}
}

func ask(ctx context.Context, client *imds.Client) (notice Notice, ok bool) {
	out, err := client.GetMetadata(ctx, &imds.GetMetadataInput{Path: "spot/instance-action"})
	if err != nil {
		return notice, false
	}
	defer out.Content.Close()
	err = json.NewDecoder(out.Content).Decode(&notice)
	return notice, err == nil && notice.Action != ""
}
