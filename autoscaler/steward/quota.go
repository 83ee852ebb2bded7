package steward

// rationed reports whether the quota of Spillway's project has any limit.
func (s *Steward) rationed() bool {
	quota, known := s.estate.quotas[s.estate.project]
	return known && !quota.Covers(unlimited)
}
