package cluster

import (
	"strconv"
	"strings"
	"time"

	"github.com/spillway/spillway/jobs"
)

// number reads the digits that a text begins with, and is 0 if there are none.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text[:len(text)-len(strings.TrimLeft(text, "0123456789"))], 10, 64)
	return n
}

// parseSubmitted finds sbatch's line, NUMBER or NUMBER;CLUSTER, among those that a site's filter may print.
func parseSubmitted(out string) (id string) {
	for line := range strings.Lines(out) {
		if text, _, _ := strings.Cut(strings.TrimSpace(line), ";"); text == strconv.FormatInt(number(text), 10) {
			id = text
		}
	}
	return id
}

// parseMoment reads seconds since 1970. Words such as NONE and Unknown give the zero time.
func parseMoment(text string) time.Time {
	if seconds := number(text); seconds > 0 {
		return time.Unix(seconds, 0)
	}
	return time.Time{}
}

// parseSpan reads [[days-]hours:]minutes:seconds. Words such as UNLIMITED give zero.
func parseSpan(text string) time.Duration {
	var days, seconds int64
	if before, after, ok := strings.Cut(text, "-"); ok {
		days, text = number(before), after
	}
	for part := range strings.SplitSeq(text, ":") {
		seconds = 60*seconds + number(part)
	}
	return time.Duration(days*24*3600+seconds) * time.Second
}

// parseExit reads a wait status, or the code:signal of later versions.
func parseExit(text string) int {
	if strings.Contains(text, ":") {
		return int(number(text))
	}
	return int(number(text) >> 8)
}

// parseTRES reads a list such as cpu=4,mem=1.50G,node=1,gres/gpu=2.
func parseTRES(text string) (r jobs.Resources) {
	for item := range strings.SplitSeq(text, ",") {
		switch name, value, _ := strings.Cut(item, "="); name {
		case "cpu":
			r.CPUs = int32(number(value))
		case "gres/gpu":
			r.GPUs = int32(number(value))
		case "mem":
			r.Memory = parseMemory(value)
		}
	}
	return r
}

func parseMemory(text string) int64 {
	const units = "KMGTP"
	figure, unit := strings.TrimRight(text, units), "M"
	if figure != text {
		unit = text[len(figure):]
	}
	amount, _ := strconv.ParseFloat(figure, 64)
	return int64(amount * float64(int64(1)<<(10*(1+strings.Index(units, unit)))))
}

// parseGPUs counts those in a list such as gres:gpu:2, gres/gpu:a100=2 or gpu:a100:4(S:0-1),mps:200.
func parseGPUs(text string) (gpus int32) {
	for item := range strings.SplitSeq(text, ",") {
		item, _, _ = strings.Cut(strings.TrimLeft(strings.TrimPrefix(item, "gres"), ":/"), "(")
		parts := strings.FieldsFunc(item, func(r rune) bool { return r == ':' || r == '=' })
		if len(parts) == 0 || parts[0] != "gpu" {
			continue
		}
		count, err := strconv.ParseInt(parts[len(parts)-1], 10, 32)
		if err != nil {
			count = 1
		}
		gpus += int32(count)
	}
	return gpus
}

// parseDependency lists the jobs whose end is awaited in a text such as
// afterok:7(unfulfilled),afterany:8_*(unfulfilled). Of alternatives it takes them all.
func parseDependency(text string) (ids []string) {
	for _, item := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '?' }) {
		item, _, _ = strings.Cut(item, "(")
		if kind, list, ok := strings.Cut(item, ":"); ok && kind != "after" { // which awaits only a start
			for id := range strings.SplitSeq(list, ":") {
				ids = append(ids, strings.TrimSuffix(id, "_*"))
			}
		}
	}
	return ids
}
