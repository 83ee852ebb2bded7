package overbook

// The weights of triple exponential smoothing, which the paper does not give.
const (
	levelWeight  = 0.3
	trendWeight  = 0.02
	seasonWeight = 0.1
)

// A Smoother predicts a series by additive triple exponential smoothing (Holt and Winters).
// Its season is a day, in hours.
type Smoother struct {
	At, Last     float64 // the time and value of the latest point
	Level, Trend float64 // the trend is for a second
	Season       [24]float64
}

func newSmoother(at, value float64) Smoother { return Smoother{At: at, Last: value, Level: value} }

// add takes the next point, which is due a step after the last. No trend is carried over a gap.
func (s *Smoother) add(at, step, value float64) {
	season := &s.Season[hourOf(at)]
	level := levelWeight*(value-*season) + (1-levelWeight)*(s.Level+s.Trend*step)
	s.Trend = trendWeight*(level-s.Level)/step + (1-trendWeight)*s.Trend
	*season = seasonWeight*(value-level) + (1-seasonWeight)**season
	s.At, s.Last, s.Level = at, value, level
}

// predict looks some seconds past the latest point.
func (s *Smoother) predict(ahead float64) float64 {
	return s.Level + s.Trend*ahead + s.Season[hourOf(s.At+ahead)]
}
