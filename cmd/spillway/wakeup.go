package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/display/view"
)

func wakeupCommand() *cobra.Command {
	return group("wakeup", "Have VMs running at regular times, even if they have been recycled",
		addWakeupCommand(), listWakeupsCommand(), removeWakeupCommand(), wakeupPreviewCommand())
}

func addWakeupCommand() *cobra.Command {
	var w client.WakeupRequest
	var once string
	cmd := &cobra.Command{
		Use:   "add CRON [VM...]",
		Short: "Wake some VMs, or all that carry a tag, at the times of a cron expression",
		Example: "  spillway wakeup add '0 8 * * mon-fri' notebook --stay 10h\n" +
			"  spillway wakeup add '30 2 * * *' --tag nightly --zone Europe/Paris",
		Args: cobra.MinimumNArgs(1),
	}
	cmd.Flags().StringVar(&w.Zone, "zone", "", "read the expression in the time zone of this `name` (default: this machine's)")
	cmd.Flags().StringVar(&w.Tag, "tag", "", "wake the VMs that carry this `tag` at the time")
	cmd.Flags().StringVar(&w.Ahead, "ahead", "", "begin this long a `time` before, so that they are running by then (default: 5m)")
	cmd.Flags().StringVar(&w.Stay, "stay", "", "do not recycle them for this `time` after, idle or not (default: 1h)")
	addOnce(cmd, &once)
	afterCron := func(ctx context.Context, c *client.Client, args []string, typed string, offer offer) {
		if len(args) > 0 {
			offerVMs(ctx, c, args, typed, offer)
		}
	}
	return new(remoteFlags).completing(cmd, afterCron, func(ctx context.Context, r *remote, args []string) (err error) {
		if w.Cron, w.VMs = args[0], args[1:]; !strings.ContainsAny(w.Cron, " \t@") {
			return client.Errorf(client.BadInput, "%q is not a cron expression: that comes first and in quotes, as in '0 8 * * *'", w.Cron)
		}
		if w.Zone, err = zoneOrOwn(w.Zone); err != nil {
			return err
		}
		added, err := r.AddWakeup(ctx, w, once)
		if err != nil {
			return err
		}
		if len(added.Names) == 0 {
			r.note("no VM that you may wake carries that tag now")
		}
		return show(r, added, view.Wakeups(client.Page[client.Wakeup]{Items: []client.Wakeup{added}}))
	})
}

// zoneOrOwn returns the name of a zone that was given, or else of this machine's, as cron would use.
func zoneOrOwn(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	name, set := os.LookupEnv("TZ")
	if !set {
		name, _ = os.Readlink("/etc/localtime") // with no link, only UTC can be known
	}
	if _, short, found := strings.Cut(name, "zoneinfo/"); found {
		name = short
	}
	if zone, err := time.LoadLocation(strings.TrimPrefix(name, ":")); err == nil && (name != "" || time.Now().Format("MST") == "UTC") {
		return zone.String(), nil
	}
	return "", client.Errorf(client.BadInput, "this machine's time zone has no known name: give --zone, such as Europe/Paris")
}

func listWakeupsCommand() *cobra.Command {
	var limit limitFlag
	cmd := &cobra.Command{Use: "list", Short: "List your wakeups or, for an admin, all", Args: cobra.NoArgs}
	limit.add(cmd, 50)
	return new(remoteFlags).command(cmd, func(ctx context.Context, r *remote, _ []string) error {
		wakeups, err := gather(limit, func(p client.Paging) (client.Page[client.Wakeup], error) { return r.Wakeups(ctx, p) })
		if err != nil {
			return err
		}
		return show(r, wakeups, view.Wakeups(wakeups))
	})
}

func removeWakeupCommand() *cobra.Command {
	return new(remoteFlags).completing(&cobra.Command{
		Use: "remove WAKEUP", Short: "Remove a wakeup; its VMs may then be recycled when they are idle", Args: cobra.ExactArgs(1),
	}, offerWakeups, func(ctx context.Context, r *remote, args []string) error {
		removed, err := r.RemoveWakeup(ctx, args[0])
		if err != nil {
			return err
		}
		var page terminal.Page
		page.Line("removed wakeup " + removed.ID + ": " + removed.Cron)
		return show(r, removed, &page)
	})
}

func offerWakeups(ctx context.Context, c *client.Client, args []string, _ string, offer offer) {
	if len(args) > 0 {
		return
	}
	page, _ := c.Wakeups(ctx, client.Paging{})
	for _, w := range page.Items {
		offer(w.ID, w.Cron)
	}
}
