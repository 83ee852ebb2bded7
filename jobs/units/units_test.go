package units_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/sla"
)

func Example() {
	runtime, _ := units.ParseDuration("01:30:00")
	memory, _ := units.ParseSize("2 GiB")
	fmt.Println(units.FormatDuration(runtime.Seconds()), memory, units.FormatMoney(1.5))
	// Output: 1h30m 2147483648 1.50
}

// check tries spellings that must give a value, and others whose error must name a cause.
func check[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for text, cause := range bad {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives %v, %v; want an error with %q", text, got, err, cause)
		}
	}
}

func TestParseDuration(t *testing.T) {
	const s, m, h = time.Second, time.Minute, time.Hour
	check(t, units.ParseDuration, map[string]time.Duration{
		"90": 90 * s, "90s": 90 * s, "1.5h": 90 * m, "1,5 H": 90 * m, "1h30m": 90 * m, "1 hour, 30 minutes": 90 * m,
		"2d": 48 * h, "01:30:00": 90 * m, "2-12:00:00": 60 * h, " 90 min ": 90 * m, "250ms": s / 4, "1e3": 1000 * s, "0": 0,
	}, map[string]string{
		"": "not a duration", "soon": "not a duration", "1h30": "not a duration", "-5s": "not a duration", "-5": "negative",
		"01:30": "ambiguous", "1,500s": "ambiguous", "1:2:3:4": "not a duration", "nan": "not a duration", "99999w": "100 years",
	})
}

func TestParseSize(t *testing.T) {
	check(t, units.ParseSize, map[string]int64{
		"2G": 2e9, "2GB": 2e9, "2gb": 2e9, "2 GiB": 2 << 30, "2Gi": 2 << 30, "1,5GB": 15e8, "512": 512, "1,000,000 B": 1e6,
	}, map[string]string{"": "not a size", "GB": "not a size", "-1G": "not a size", "1,024MB": "ambiguous", "9EB": "too large"})
	check(t, units.ParseMemory, map[string]int64{"0": 0, "2048B": 2048, "2G": 2 << 30, "2gb": 2 << 30, "2 GiB": 2 << 30, "512M": 512 << 20, "2000000000": 2e9}, map[string]string{"2048": "needs a unit"})
}

func TestParseBandwidth(t *testing.T) {
	check(t, units.ParseBandwidth, map[string]float64{
		"50MB/s": 50e6, "50 MBps": 50e6, "1Gbit/s": 125e6, "1Gb/s": 125e6, "100Mbps": 12.5e6, "1MiB/s": 1 << 20, "Unlimited": math.Inf(1),
	}, map[string]string{"50mb/s": "bits or bytes", "50": "no unit", "10G": "no unit", "0MB/s": "not a bandwidth", "5MB/h": "not a bandwidth"})
}

func TestParseMoney(t *testing.T) {
	check(t, units.ParseMoney, map[string]float64{
		"5.00": 5, "$5": 5, "5,50 €": 5.5, "0,085": 0.085, "1,200.50": 1200.5, "0": 0,
	}, map[string]string{"1,200": "ambiguous", "-1": "negative", "inf": "not a number", "1.200,50": "not a number", "$": "not a number"})
}

func TestParseDeadline(t *testing.T) {
	inUTC := func(text string) (sla.Deadline, error) {
		d, err := units.ParseDeadline(text)
		d.At = d.At.UTC()
		return d, err
	}
	utc := sla.Deadline{At: time.Date(2030, 1, 31, 17, 0, 0, 0, time.UTC)}
	local := sla.Deadline{At: time.Date(2030, 1, 31, 17, 0, 0, 0, time.Local).UTC()}
	check(t, inUTC, map[string]sla.Deadline{
		"in 2 hours": {After: 2 * time.Hour},
		"2h":         {After: 2 * time.Hour}, "2030-01-31T17:00:00Z": utc, "2030-01-31 18:00 +01:00": utc, "2030-01-31 17:00 utc": utc,
		"2030-01-31 18:00 Europe/Paris": utc, "2030-01-31 17:00": local, "31/01/2030 17:00": local, "1/31/2030 5pm": local,
		"31.1.2030 17:00": local, "Jan 31, 2030 5:00 PM": local, "2030-01-31": local,
	}, map[string]string{
		"01/02/2030 17:00": "ambiguous", "17:00": "ambiguous", "0": "no time",
		"2030-01-31 17:00 CST": "not a deadline", "2030-02-30 17:00": "not a deadline",
	})
}

func TestADeadlineMayNameItsDay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2030, 1, 30, 12, 30, 0, 0, time.Local))) // a Wednesday
		check(t, func(text string) (string, error) {
			d, err := units.ParseDeadline(text)
			return d.At.Format("Jan 2 15:04"), err
		}, map[string]string{
			"friday": "Feb 1 17:00", "Friday 9:30": "Feb 1 09:30", "by Fri, at 5 pm": "Feb 1 17:00", "5pm on Thurs": "Jan 31 17:00",
			"tomorrow 9am": "Jan 31 09:00", "today": "Jan 30 17:00", "today 9am": "Jan 30 09:00", "friday midnight": "Feb 1 23:59",
			"wednesday": "Jan 30 17:00", "wednesday noon": "Feb 6 12:00", "monday 8:00 Asia/Tokyo": "Feb 4 08:00",
			"Friday, 8 February 2030": "Feb 8 17:00", "Fri Feb 8 2030 9am": "Feb 8 09:00",
			"5pm": "Jan 30 17:00", "by 9:15 am": "Jan 31 09:15", "noon": "Jan 31 12:00", "midnight": "Jan 30 23:59",
		}, map[string]string{
			"next friday": "2030-02-01", "friday 5": "not a deadline", "friday saturday": "not a deadline", "fr": "not a deadline",
			"friday 2030-02-09": "is a Saturday", "17pm": "not a deadline",
		})
		if _, err := units.ParseStart("friday"); err == nil || !strings.Contains(err.Error(), "no time of day") {
			t.Errorf("a start with no time gives %v", err)
		}
	})
}

func TestATimeThatTheClocksRepeatIsTheFirst(t *testing.T) {
	for text, want := range map[string]string{
		"2027-10-31 01:59 Europe/Paris":        "2027-10-31T01:59:00+02:00",
		"2027-10-31 02:00 Europe/Paris":        "2027-10-31T02:00:00+02:00",
		"2027-10-31 02:59 Europe/Paris":        "2027-10-31T02:59:00+02:00",
		"2027-10-31 03:00 Europe/Paris":        "2027-10-31T03:00:00+01:00",
		"2027-10-31 02:30+01:00 Europe/Paris":  "2027-10-31T02:30:00+01:00",
		"2027-03-28 03:00 Europe/Paris":        "2027-03-28T03:00:00+02:00",
		"2027-11-07 01:30 America/New_York":    "2027-11-07T01:30:00-04:00",
		"2027-04-04 01:45 Australia/Lord_Howe": "2027-04-04T01:45:00+11:00",
		"2027-10-31 02:30 UTC":                 "2027-10-31T02:30:00Z",
	} {
		if got, err := units.ParseDeadline(text); err != nil || got.At.Format(time.RFC3339) != want {
			t.Errorf("%s is %v, %v, want %s", text, got.At, err, want)
		}
	}
}

func TestFormats(t *testing.T) {
	for seconds, want := range map[float64]string{
		0: "0s", 0.0123: "0.012s", 4.24: "4.2s", 59.6: "1m", 90: "1m30s", 3599.9: "1h", 86399: "1d", 273600: "3d4h",
		-30: "-30s", math.Inf(1): "never",
	} {
		if got := units.FormatDuration(seconds); got != want {
			t.Errorf("%v seconds is %q, want %q", seconds, got, want)
		}
	}
	for amount, want := range map[float64]string{0: "0.00", 0.0014: "0.0014", 0.085: "0.085", 0.05: "0.05", 12.345678: "12.35"} {
		if got := units.FormatMoney(amount); got != want {
			t.Errorf("%v is %q, want %q", amount, got, want)
		}
	}
}

func FuzzNothingParsesAsNegative(f *testing.F) {
	for _, seed := range []string{"1h30m", "2-01:00:00", "1,5 GiB", "1Gbit/s", "$1,000.5", "2030-01-31 17:00 UTC"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		deadline, _ := units.ParseDeadline(text)
		size, _ := units.ParseSize(text)
		rate, _ := units.ParseBandwidth(text)
		amount, _ := units.ParseMoney(text)
		if deadline.After < 0 || size < 0 || rate < 0 || amount < 0 || math.IsNaN(rate+amount) {
			t.Errorf("%q gives %v, %v, %v and %v", text, deadline, size, rate, amount)
		}
	})
}
