package api

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/spillway/spillway/client"
)

// metrics name no user and no job, so any token may read them.
type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
}

func newMetrics(fleet Fleet, cloud PrivateCloud) *metrics {
	m := &metrics{
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "spillway_api_requests_total", Help: "API requests that have been answered.",
		}, []string{"operation", "status"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "spillway_api_request_duration_seconds", Help: "Time taken by API requests that do not wait for news.",
		}, []string{"operation"}),
	}
	m.registry.MustRegister(m.requests, m.seconds, fleetGauges(fleet),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if cloud != nil {
		m.registry.MustRegister(cloudGauges(cloud))
	}
	return m
}

func (m *metrics) handler(log *slog.Logger) http.Handler {
	const scrapesAtOnce = 8
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelError), ErrorHandling: promhttp.ContinueOnError,
		MaxRequestsInFlight: scrapesAtOnce,
	})
}

func (m *metrics) count(operation string, status int) {
	m.requests.WithLabelValues(operation, strconv.Itoa(status)).Inc()
}

func (m *metrics) time(r route, took time.Duration) {
	if r.class != lasting {
		m.seconds.WithLabelValues(r.id).Observe(took.Seconds())
	}
}

// gauges reads some of the service's state at each scrape.
type gauges func(context.Context, gauge) error

type gauge func(name, help string, value float64, labels prometheus.Labels)

// Describe says nothing, which leaves the collector unchecked.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (read gauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	err := read(ctx, func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("spillway_"+name, help, nil, labels), prometheus.GaugeValue, value)
	})
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
}

func fleetGauges(fleet Fleet) gauges {
	return func(ctx context.Context, gauge gauge) error {
		summary, errSummary := fleet.Summary(ctx, "")
		pools, errPools := fleet.Pools(ctx)
		if err := errors.Join(errSummary, errPools); err != nil {
			return err
		}
		gauge.fleet(summary, pools)
		return nil
	}
}

func (gauge gauge) fleet(summary client.Summary, pools []client.Pool) {
	for _, state := range []client.JobState{
		client.JobPlanning, client.JobRunning, client.JobDone, client.JobFailed, client.JobCanceled, client.JobRefused, client.JobOverBudget,
	} {
		gauge("jobs", "Jobs that are on record.", float64(summary.Jobs[state]), prometheus.Labels{"state": string(state)})
	}
	gauge("jobs_at_risk", "Live jobs that may miss their deadlines.", float64(summary.AtRisk), nil)
	gauge("spent", "Money spent by live jobs, and those that ended in the last 30 days.", summary.Spent, nil)
	t := summary.Tasks
	for state, count := range map[client.TaskState]int{
		client.TaskWaiting: t.Waiting, client.TaskRunning: t.Running, client.TaskDone: t.Done, client.TaskFailed: t.Failed, client.TaskSkipped: t.Skipped,
	} {
		gauge("tasks", "Tasks of live jobs.", float64(count), prometheus.Labels{"state": string(state)})
	}
	for _, p := range pools {
		pool := prometheus.Labels{"pool": p.Name}
		gauge("pool_vms", "VMs that exist.", float64(p.Up), prometheus.Labels{"pool": p.Name, "state": "up"})
		gauge("pool_vms", "VMs that exist.", float64(p.Booting), prometheus.Labels{"pool": p.Name, "state": "booting"})
		gauge("pool_cpus", "Cores of the VMs that are up.", float64(p.CPUs), pool)
		gauge("pool_running_tasks", "Tasks that are running.", float64(p.Running), pool)
		gauge("pool_price_per_hour", "What the present VMs cost.", p.Price, pool)
	}
}
