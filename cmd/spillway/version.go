package main

import (
	"io"
	"runtime"
	"runtime/debug"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/engines/protocol"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/store"
)

type versions struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	Database int    `json:"database"`
	Files    int    `json:"staged_files"`
	Protocol string `json:"worker_protocol"`
	API      string `json:"api"`
}

func (v versions) Print(w io.Writer) error {
	var page terminal.Page
	page.Line("spillway " + v.Version)
	page.Row("built with", v.Go+" for "+v.Platform)
	page.Row("database", strconv.Itoa(v.Database))
	page.Row("staged files", strconv.Itoa(v.Files))
	page.Row("worker protocol", v.Protocol)
	page.Row("API", v.API)
	return page.Print(w)
}

// buildVersion is the tag that this program was built from, or else the time and hash of the commit.
func buildVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program, and of what it stores and speaks",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return printResult(cmd, asJSON, versions{
				Version: buildVersion(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
				Database: store.Format(), Files: staging.Format, Protocol: protocol.Version, API: client.Prefix,
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
