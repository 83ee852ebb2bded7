package config

import "testing"

func TestCallbacks(t *testing.T) {
	for text, want := range map[string]Callback{
		"Head.example.org": {"head.example.org", ""}, " 10.0.0.5:443 ": {"10.0.0.5", "443"},
		"2001:db8::1": {"2001:db8::1", ""}, "[2001:db8::1]:7078": {"2001:db8::1", "7078"},
		"https://head": {}, "head:0": {}, "head:99999": {}, "0.0.0.0": {}, ":7078": {}, "a b": {}, "$(id)": {},
	} {
		if got, err := parseCallback(text); got != want || (err != nil) != (want == Callback{}) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}
