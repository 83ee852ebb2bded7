package packaging_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/service/api/apitest"
)

func scrape(ctx context.Context, s *apitest.Service) []string {
	must(s.As("admin").Summary(ctx)) // so that there is a request to count
	request := must(http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/metrics", nil))
	request.Header.Set("Authorization", "Bearer "+s.Token("admin"))
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is closed.
	defer response.Body.Close()
	return strings.Split(string(must(io.ReadAll(response.Body))), "\n")
}

func TestTheDashboardAsksOnlyForMetricsAndLabelsThatExist(t *testing.T) {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	if err := json.Unmarshal(must(os.ReadFile("grafana.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels:", err)
	}
	series := scrape(t.Context(), apitest.Serve(t, apitest.Campus(5)))
	selector, legend := regexp.MustCompile(`(\w+)\{instance="\$instance",?(.*?)\}`), regexp.MustCompile(`\{\{(\w+)\}\}`)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			selected := selector.FindAllStringSubmatch(target.Expr, -1)
			if len(selected) == 0 {
				t.Errorf("%s: %s selects nothing of the chosen service", panel.Title, target.Expr)
			}
			for _, match := range selected {
				name, labels := match[1], strings.Split(match[2], ",")
				for _, label := range legend.FindAllStringSubmatch(target.LegendFormat, -1) {
					labels = append(labels, label[1]+`="`)
				}
				if !slices.ContainsFunc(series, func(line string) bool {
					return (strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")) &&
						!slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) })
				}) {
					t.Errorf("%s: there is no %s with %q", panel.Title, name, labels)
				}
			}
		}
	}
}
